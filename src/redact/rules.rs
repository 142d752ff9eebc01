//! What secrets look like.

pub struct Rule {
    /// The pattern is tried only on text that holds one of these, in any case. Each has three bytes or more.
    pub triggers: &'static [&'static str],
    /// A cheap look at the bytes after a trigger, for triggers that are common in plain talk.
    pub follows: fn(&[u8]) -> bool,
    pub pattern: &'static str,
    /// The last word on a match, given the text that leads up to the secret, and the secret.
    pub confirm: fn(&str, &str) -> bool,
}

/// A token that its prefix gives away.
const fn token(triggers: &'static [&'static str], pattern: &'static str) -> Rule {
    Rule {
        triggers,
        follows: is_long_word,
        pattern,
        confirm: |_, _| true,
    }
}

const SECRET_NAMES: &[&str] = &[
    "passw",
    "passphrase",
    "pwd",
    "_pass",
    "secret",
    "token",
    "key",
    "credential",
    "_auth",
];

pub const RULES: [Rule; 27] = [
    Rule {
        confirm: |_, key| {
            key.starts_with("sk-ant-")
                || key.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
                || !key[3..].contains('-')
        },
        ..token(&["sk-"], r"\bsk-[\w-]{20,}")
    },
    token(
        &["k_live_", "k_test_", "whsec_"],
        r"\b(?:[sr]k_(?:live|test)|whsec)_[[:alnum:]]{16,}",
    ),
    token(
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"(?:gh[pousr]|github_pat)_\w{20,}",
    ),
    token(
        &["glpat-", "glptt-", "glrt-", "gldt-"],
        r"\bgl(?:pat|ptt|rt|dt)-[\w-]{20,}",
    ),
    token(&["xox", "xapp-"], r"\b(?:xox[abeoprs]|xapp)-[\w-]{10,}"),
    token(&["akia", "asia"], r"\b(?:AKIA|ASIA)[0-9A-Z]{16,}"),
    token(
        &["aiza", "ya29.", "gocspx-"],
        r"\b(?:AIza|ya29\.|GOCSPX-)[\w-]{20,}",
    ),
    token(
        &["hf_", "npm_", "gsk_", "r8_", "xai-", "pplx-"],
        r"\b(?:hf_|npm_|gsk_|r8_|xai-|pplx-)[[:alnum:]]{30,}",
    ),
    token(
        &[
            "pypi-ag",
            "dop_v1_",
            "doo_v1_",
            "shpat_",
            "shpss_",
            "lin_api_",
            "sbp_",
            "sb_secret_",
            "hvs.",
            "ntn_",
            "dckr_pat_",
            "glsa_",
            "sntrys_",
            "atatt",
            "age-secret-key-",
            "tskey-",
        ],
        r"\b(?:pypi-Ag|do[op]_v1_|shp(?:at|ss)_|lin_api_|sbp_|sb_secret_|hvs\.|ntn_|dckr_pat_|glsa_|sntrys_|ATATT|AGE-SECRET-KEY-|tskey-)[\w=-]{24,}",
    ),
    token(&["dapi"], r"\bdapi[0-9a-f]{32}"),
    token(&["sg."], r"\bSG\.[\w-]{16,}\.[\w-]{16,}"),
    token(&[":aa"], r"\d{8,10}:AA[\w-]{30,}"),
    token(&["eyj"], r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    Rule {
        follows: |_| true,
        ..token(
            &["hooks.slack.com/", "/api/webhooks/"],
            r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
        )
    },
    // A key that was cut short has no END line: its lines of base64 go all the same.
    Rule {
        follows: |_| true,
        ..token(
            &["private key"],
            r"-----BEGIN[A-Z0-9 ]* PRIVATE KEY[A-Z ]*-----(?:(?:[^-]|-[^-])*-----END[A-Z0-9 ]*-----|(?:(?:\s|\\[nr])+(?:[[:alnum:]+/=]{16,}|[\w-]+: [\w,-]+))*)",
        )
    },
    Rule {
        triggers: &["://"],
        follows: |rest| {
            rest.iter()
                .take(400)
                .take_while(|byte| !byte.is_ascii_whitespace())
                .any(|byte| *byte == b'@')
        },
        pattern: r#"://[^\s:/@]*:((?:[^\s/"'`]*[^\s/"'`\d][^\s"'`@]*|\d+)(?:@[^\s/"'`@]*)*)@[\w\[]"#,
        confirm: |_, secret| !is_placeholder(secret),
    },
    Rule {
        triggers: &["bearer ", "basic ", "authorization: token "],
        follows: is_long_word,
        pattern: r"(?i)\b(?:bearer|authorization\W{1,4}(?:basic|token)) +([\w.~+/-]{12,}=*)",
        confirm: |lead, secret| lead.contains(':') || looks_random(secret),
    },
    Rule {
        triggers: SECRET_NAMES,
        follows: |rest| {
            let mut rest = rest
                .iter()
                .take(48)
                .skip_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
            rest.find(|byte| !b" \t\"'`*\\]".contains(byte))
                .is_some_and(|byte| b":=".contains(byte))
        },
        pattern: concat!(
            r"(?i)(?:passw(?:or)?d|passphrase|pwd|_pass|secret|token|credentials?|_auth",
            r"|(?:api|access|account|app|auth|client|encryption|license|master|private|role|secret|signing)[_ -]?key)",
            r#"(?:_?(?:key|base|prod|dev|test|value|\d+))*[\\"'`*\]]*[ \t]*(?:: *(?:&'static |&)?(?:str|string) *=|:=|=>|[:=])\**[ \t]*"#,
            r#"(?:\\?"([^"\n\\]+)\\?"|'([^'\n]+)'|`([^`\n]+)`|["']?([^\s"'`,;=:][^\s"'`]*[^\s"'`,;.)]))"#,
        ),
        confirm: is_assigned_secret,
    },
    // A name and a value that only looks like a secret: `X_KEY=…`, `("password", "…")`, `password …`.
    Rule {
        triggers: &["_key", "passw", "secret", "token"],
        follows: |rest| {
            let value = rest
                .iter()
                .take(80)
                .skip_while(|byte| byte.is_ascii_alphabetic() || **byte == b'_');
            let mut value =
                value.skip_while(|byte| byte.is_ascii_whitespace() || b"\"',:=".contains(byte));
            value.clone().take(6).eq(b"value:")
                || value
                    .by_ref()
                    .take_while(|byte| !byte.is_ascii_whitespace())
                    .any(u8::is_ascii_digit)
        },
        pattern: concat!(
            r#"(?:[A-Z]_KEY *[:=] *["']?|(?i:passw(?:or)?d|secret|token|(?:api|access|secret)_key)"#,
            r#"(?:["'], *["']|["']?\s+value: *["']?| +["']?))([\w+/!@#$%^&*-]{8,}=*)"#,
        ),
        confirm: |lead, secret| {
            let has = |test: fn(&u8) -> bool| secret.as_bytes().iter().any(test);
            let is_mixed =
                has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) && !is_placeholder(secret);
            is_mixed
                && (secret.len() >= 24
                    || lead.contains("value:")
                    || (has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase)))
        },
    },
    Rule {
        triggers: &["password>", "secret>", "token>", "key>"],
        follows: |_| true,
        pattern: r"(?i)<\w*(?:password|secret|token|api_?key)>([^<\s]{4,})</",
        confirm: |_, secret| !is_placeholder(secret),
    },
    Rule {
        triggers: &["password '", "identified by"],
        follows: |_| true,
        pattern: r"(?i)\b(?:(?:with|encrypted|login) password|identified by) +'([^'\n]+)'",
        confirm: |_, secret| !is_placeholder(secret),
    },
    Rule {
        triggers: &["docker login", "sshpass", "redis-cli"],
        follows: |_| true,
        pattern: r#"(?:(?:docker login|sshpass)(?: \S+){0,5}? -p|redis-cli(?: \S+){0,5}? -a) ?["']?([^\s"'`]{3,})"#,
        confirm: |_, secret| !is_placeholder(secret),
    },
    Rule {
        triggers: &["cookie: "],
        follows: |_| true,
        pattern: r#"(?i)cookie: ([\w.-]+=[^\s;"'`]{8,}(?:; ?[\w.-]+=[^\s;"'`]*)*)"#,
        confirm: |_, secret| looks_random(secret),
    },
    Rule {
        triggers: &["--pass", "--token", "--secret", "--api-key"],
        follows: |_| true,
        pattern: r#"--(?:password|passwd|token|secret|api-key) +["']?([^\s"'`-][^\s"'`]{3,})"#,
        confirm: |_, secret| !is_placeholder(secret) && looks_random(secret),
    },
    Rule {
        triggers: &["curl ", "mysql"],
        follows: |_| true,
        pattern: r#"(?: (?:-u|--user) +["']?[\w.@-]+:|\bmysql\w* (?:-[uh] ?\S+ )+-p)([^\s"'`]{3,})"#,
        confirm: |_, secret| !is_placeholder(secret),
    },
    Rule {
        triggers: &[
            "password is",
            "passphrase is",
            "token is",
            "key is",
            "secret is",
        ],
        follows: |_| true,
        pattern: r#"(?i)\b(?:password|passphrase|token|api key|secret) is:? +["'`]?([^\s"'`]{5,}[^\s"'`.,;)])"#,
        confirm: |_, secret| {
            let mixed = secret.contains(char::is_alphabetic)
                && secret.contains(|c: char| c.is_ascii_digit());
            mixed && !is_placeholder(secret)
        },
    },
    Rule {
        follows: is_long_word,
        ..token(
            &["sig=", "signature="],
            r"(?i)[?&](?:sig|x-amz-signature)=([\w%+/=]{20,})",
        )
    },
];

fn is_long_word(rest: &[u8]) -> bool {
    rest.len() >= 12
        && rest[..12]
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-.+/=%~".contains(byte))
}

/// A variable, a template or an earlier mask.
fn is_placeholder(value: &str) -> bool {
    let variable = value
        .strip_prefix('$')
        .is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic() || c == '_'));
    variable
        || [
            "${",
            "$(",
            "{",
            "<",
            "%(",
            "%s",
            "[REDACTED",
            "[forgotten",
            "***",
            "...",
        ]
        .iter()
        .any(|start| value.starts_with(start))
}

fn looks_random(value: &str) -> bool {
    let capitals = value.chars().filter(char::is_ascii_uppercase).count();
    let mixed_case = capitals * 4 > value.len() && value.contains(|c: char| c.is_ascii_lowercase());
    mixed_case || value.contains(|c: char| c.is_ascii_digit() || "!@#$%^&+".contains(c))
}

/// Tells `password = "x"` from code and prose such as `token = next()` or `password: string`.
fn is_assigned_secret(lead: &str, value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    #[rustfmt::skip]
    let is_keyword = matches!(lower.as_str(),
        "string" | "str" | "&str" | "none" | "null" | "nil" | "true" | "false" | "undefined" | "required" | "optional"
        | "bool" | "boolean" | "number" | "bytes" | "await" | "new" | "the" | "password" | "token" | "secret");
    if is_placeholder(value) || is_keyword {
        return false;
    }
    let is_password = ["pass", "pwd"]
        .iter()
        .any(|name| lead.to_ascii_lowercase().contains(name));
    if lead.ends_with(['"', '\'']) {
        return is_password || value.len() >= 6;
    }
    let is_name =
        |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    let is_code = value
        .split_once(['(', '[', '<'])
        .is_some_and(|(callee, _)| {
            callee
                .split(['.', ':'])
                .all(|part| part.is_empty() || is_name(part))
        })
        || (value.contains('.') && value.split('.').all(is_name));
    let in_shell = lead.ends_with('=') && !lead.ends_with(" =");
    let is_variable = in_shell
        && !lead.contains(|c: char| c.is_ascii_lowercase())
        && !value.contains(['(', '['])
        && !lower.contains("env.");
    let is_folder = lead == "PWD=" && value.starts_with('/');
    (is_variable || !is_code)
        && !is_folder
        && if is_password {
            value.len() >= 4
        } else {
            value.len() >= 16 || (value.len() >= 6 && (in_shell || looks_random(value)))
        }
}
