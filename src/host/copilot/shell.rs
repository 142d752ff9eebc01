//! Reads the result of a shell call, which counts as a success whatever the exit status.

const EXIT_CODE: &str = " with exit code ";

/// A result without what hooks, ours included, have added to it.
pub fn without_guidance(result: &str) -> &str {
    let guidance = result.match_indices("\n\nTool \"").find(|(at, _)| {
        let heading = result[*at..].trim_start().lines().next();
        heading.is_some_and(|line| line.contains("Additional guidance from "))
    });
    guidance.map_or(result, |(at, _)| &result[..at])
}

/// The output, and the exit code of a command that has ended. The last line gives that, as in
/// `<shellId: 0 completed with exit code 1>`.
pub fn split(result: &str) -> (&str, Option<i64>) {
    let result = without_guidance(result).trim_end();
    let (output, last_line) = result.rsplit_once('\n').unwrap_or(("", result));
    if let Some(status) = last_line.strip_prefix('<')
        && let Some((_, code)) = status.trim_end_matches('>').rsplit_once(EXIT_CODE)
        && let Ok(code) = code.parse()
    {
        return (output, Some(code));
    }
    (result, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_is_the_last_line_before_the_hooks_words() {
        let guided = "no\n<shellId: 0 completed with exit code 2>\n\n\
            Tool \"bash\" succeeded. Additional guidance from postToolUse hooks:\nerror: ours";
        assert_eq!(split(guided), ("no", Some(2)));
        assert_eq!(split("<exited with exit code 0>"), ("", Some(0)));
        let running = "<exited with exit code 1>\n<command with shellId: 1 is still running>";
        assert_eq!(split(running), (running, None));
    }
}
