#!/bin/sh
# Finds and runs the afterword binary, which is installed separately from the plugin.

# When started from the desktop, Claude Code may lack cargo's folder on its PATH.
for program in "$(command -v afterword)" "${CARGO_HOME:-$HOME/.cargo}/bin/afterword"; do
    [ -x "$program" ] && exec "$program" "$@"
done

remedy="The afterword plugin needs its binary, so nothing is remembered yet. Install it with: cargo install --locked --path"
root=$(dirname "$(dirname "$0")")
if [ "$1" != hook ]; then
    printf "%s '%s'\n" "$remedy" "$root" >&2
    exit 1
fi

# Warn once a session. A hook must exit 0 and print nothing but JSON.
if grep -Eq '"hook_event_name" *: *"SessionStart"'; then
    printf '{"systemMessage": "%s %s"}\n' "$remedy" "$(printf "'%s'" "$root" | sed 's/[\\"]/\\&/g')"
fi
exit 0
