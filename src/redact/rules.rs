//! The secrets that a prefix or a fixed position gives away, with no telling name needed.

use super::checks::{has_user_info, is_base64, is_key_and_not_a_slug, is_long_word, looks_random};
use super::values::{Look, is_placeholder, look};

pub struct Rule {
    #[cfg_attr(not(test), allow(dead_code))]
    pub name: &'static str,
    /// A text that the rule must mask. The test puts 16 letters and digits in place of each `§`,
    /// and 16 digits in place of each `№`, so that no scanner mistakes this file for a leak.
    #[cfg_attr(not(test), allow(dead_code))]
    pub sample: &'static str,
    /// The pattern is tried only on text that holds one of these, in any case. Each has three bytes
    /// or more.
    pub triggers: &'static [&'static str],
    /// The secret is the last group that took part, or else the whole match.
    pub pattern: &'static str,
    /// A cheap look at the bytes after a trigger, for triggers that are common in prose.
    pub follows: fn(&[u8]) -> bool,
    /// The last word on a match, given the text that leads up to the secret, and the secret.
    pub confirm: fn(&str, &str) -> bool,
}

/// The checks for a token that its prefix gives away.
const TOKEN: Rule = Rule {
    name: "",
    sample: "",
    triggers: &[],
    pattern: "",
    follows: is_long_word,
    confirm: |_, _| true,
};

/// The checks for a value that its context gives away.
const VALUE: Rule = Rule {
    follows: |_| true,
    confirm: |_, secret| !is_placeholder(secret),
    ..TOKEN
};

pub const RULES: [Rule; 29] = [
    Rule {
        name: "OpenAI or Anthropic key",
        sample: "sk-proj-§§",
        triggers: &["sk-"],
        pattern: r"\bsk-[\w-]{20,}",
        confirm: is_key_and_not_a_slug,
        ..TOKEN
    },
    Rule {
        name: "Stripe key",
        sample: "sk_live_§§",
        triggers: &["k_live_", "k_test_", "whsec_"],
        pattern: r"\b(?:[sr]k_(?:live|test)|whsec)_[[:alnum:]]{16,}",
        ..TOKEN
    },
    Rule {
        name: "GitHub token",
        sample: "ghp_§§",
        triggers: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        pattern: r"(?:gh[pousr]|github_pat)_\w{20,}",
        ..TOKEN
    },
    Rule {
        name: "GitLab token",
        sample: "glpat-§§",
        triggers: &["glpat-", "glptt-", "glrt-", "gldt-"],
        pattern: r"\bgl(?:pat|ptt|rt|dt)-[\w-]{20,}",
        ..TOKEN
    },
    Rule {
        name: "Slack token",
        sample: "xoxb-§",
        triggers: &["xox", "xapp-"],
        pattern: r"\b(?:xox[abeoprs]|xapp)-[\w-]{10,}",
        ..TOKEN
    },
    Rule {
        name: "AWS access key id",
        sample: "AKIA№",
        triggers: &["akia", "asia"],
        pattern: r"\b(?:AKIA|ASIA)[0-9A-Z]{16,}",
        ..TOKEN
    },
    Rule {
        name: "Google key or token",
        sample: "AIza§§",
        triggers: &["aiza", "ya29.", "gocspx-"],
        pattern: r"\b(?:AIza|ya29\.|GOCSPX-)[\w-]{20,}",
        ..TOKEN
    },
    Rule {
        name: "npm or model host token",
        sample: "hf_§§",
        triggers: &["hf_", "npm_", "gsk_", "r8_", "xai-", "pplx-"],
        pattern: r"\b(?:hf_|npm_|gsk_|r8_|xai-|pplx-)[[:alnum:]]{30,}",
        ..TOKEN
    },
    Rule {
        name: "other token with a vendor's prefix",
        sample: "dop_v1_§§",
        triggers: &[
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
        pattern: concat!(
            r"\b(?:pypi-Ag|do[op]_v1_|shp(?:at|ss)_|lin_api_|sbp_|sb_secret_|hvs\.|ntn_",
            r"|dckr_pat_|glsa_|sntrys_|ATATT|AGE-SECRET-KEY-|tskey-)[\w=-]{24,}",
        ),
        ..TOKEN
    },
    Rule {
        name: "Databricks token",
        sample: "dapi№№",
        triggers: &["dapi"],
        pattern: r"\bdapi[0-9a-f]{32}",
        ..TOKEN
    },
    Rule {
        name: "SendGrid key",
        sample: "SG.§.§",
        triggers: &["sg."],
        pattern: r"\bSG\.[\w-]{16,}\.[\w-]{16,}",
        ..TOKEN
    },
    Rule {
        name: "Telegram bot token",
        sample: "12345678:AA§§",
        triggers: &[":aa"],
        pattern: r"\d{8,10}:AA[\w-]{30,}",
        ..TOKEN
    },
    Rule {
        name: "JSON Web Token",
        sample: "eyJ§.eyJ§.§",
        triggers: &["eyj"],
        pattern: r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        ..TOKEN
    },
    Rule {
        name: "Slack or Discord webhook",
        sample: "hooks.slack.com/services/§§",
        triggers: &["hooks.slack.com/", "/api/webhooks/"],
        pattern: concat!(
            r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)",
            r"/([\w/-]{20,})",
        ),
        follows: |_| true,
        ..TOKEN
    },
    // A key that was cut short has no END line: its lines of base64 go all the same.
    Rule {
        name: "PEM private key",
        sample: concat!("-----BEGIN RSA PRIVATE", " KEY-----\n§§"),
        triggers: &["private key"],
        pattern: concat!(
            r"-----BEGIN[A-Z0-9 ]* PRIVATE KEY[A-Z ]*-----",
            r"(?:(?:[^-]|-[^-])*-----END[A-Z0-9 ]*-----|",
            r"(?:(?:\s|\\[nr])+(?:[[:alnum:]+/=]{16,}|[\w-]+: [\w,-]+))*)",
        ),
        follows: |_| true,
        ..TOKEN
    },
    Rule {
        name: "password in a URL",
        sample: "postgres://app:§@db/shop",
        triggers: &["://"],
        pattern: concat!(
            r#"://[^\s:/"'`]*:((?:[^\s/"'`]*[^\s/"'`\d][^\s"'`@]*|\d+)"#,
            r#"(?:@[^\s/"'`@]*)*)@[\w\[]"#,
        ),
        follows: has_user_info,
        ..VALUE
    },
    Rule {
        name: "Authorization header",
        sample: "Authorization: Bearer §",
        triggers: &["bearer ", "basic ", "authorization: token "],
        pattern: r"(?i)\b(?:bearer|authorization\W{1,4}(?:basic|token)) +([\w.~+/-]{12,}=*)",
        follows: is_long_word,
        confirm: |lead, secret| lead.contains(':') || looks_random(secret),
    },
    Rule {
        name: "XML element",
        sample: "<password>§</password>",
        triggers: &["password>", "secret>", "token>", "key>"],
        pattern: r"(?i)<\w*(?:password|secret|token|api_?key)>([^<\s]{4,})</",
        ..VALUE
    },
    Rule {
        name: "SQL password",
        sample: "IDENTIFIED BY '§'",
        triggers: &["password '", "identified by"],
        pattern: r"(?i)\b(?:(?:with|encrypted|login) password|identified by) +'([^'\n]+)'",
        ..VALUE
    },
    Rule {
        name: "Cookie header",
        sample: "Cookie: session=§",
        triggers: &["cookie: "],
        pattern: r#"(?i)cookie: ([\w.-]+=[^\s;"'`]*(?:; ?[\w.-]+=[^\s;"'`]*)*)"#,
        confirm: |_, cookies| {
            cookies
                .split(['=', ';'])
                .any(|part| look(part) > Look::Plain)
        },
        ..VALUE
    },
    Rule {
        name: "secret after a long flag",
        sample: "deploy --token §",
        triggers: &["--pass", "--token", "--secret", "--api-key"],
        pattern: r#"--(?:password|passwd|token|secret|api-key) +["']?([^\s"'`-][^\s"'`]{3,})"#,
        confirm: |_, secret| !is_placeholder(secret) && looks_random(secret),
        ..VALUE
    },
    Rule {
        name: "key file in base64",
        sample: "MIIEvQIBAD§§§",
        triggers: &["mii", "mig", "mhc", "mc4", "ls0t", "b3bl", "ewog"],
        pattern: concat!(
            r"\b(?:MII...IBA|MIG.AgEA|MHcCAQEE|MC4CAQAw|LS0tLS1CRUdJTi|b3BlbnNzaC1rZXk",
            r"|ewogICJ0eXBlIjogInNlcnZpY2VfYWNjb3Vud)[[:alnum:]+/=]+",
            r"(?:(?:\s|\\[nr])+(?:[[:alnum:]+/]{16,}=*|[[:alnum:]+/]+=+\B))*",
        ),
        follows: is_base64,
        ..TOKEN
    },
    Rule {
        name: "AWS secret key after its id",
        sample: concat!("AKIA", "ABCDEFGHIJKLMNOP,§§abcdefgh"),
        triggers: &["akia", "asia"],
        pattern: r#"\b(?:AKIA|ASIA)[0-9A-Z]{16}[\s,:;|"']+([[:alnum:]/+]{40,})"#,
        ..TOKEN
    },
    Rule {
        name: "token as a URL's user",
        sample: "https://§§@example.com",
        triggers: &["://"],
        pattern: r"://([\w+%=-]{16,})(?::|:x-oauth-basic)?@",
        follows: has_user_info,
        confirm: |_, user| look(user) > Look::Mixed,
    },
    Rule {
        name: "password in a database's address",
        sample: "app:§@tcp(db)/shop",
        triggers: &["@tcp(", ":5432:", "sqlplus "],
        pattern: concat!(
            r#"\w:([^\s:"'`]+)@tcp\(|:5432:[\w*-]+:[\w-]+:([^\s"'`]+)"#,
            r#"|sqlplus (?:-\w+ )*\w+/([^\s@"'`]+)"#,
        ),
        ..VALUE
    },
    Rule {
        name: "password after a short flag",
        sample: "sshpass -p § ssh host",
        triggers: &[
            " login -",
            "docker login",
            "sshpass",
            "redis-cli",
            "sqlcmd",
            "mongosh",
            "mongodump",
            "ldapsearch",
            "zip -p",
        ],
        pattern: concat!(
            r"(?:(?:(?:docker|podman|az|oc|registry) login|sshpass|mongosh|mongodump)",
            r"(?: [^\s|;&`]+){0,8}? -p|redis-cli(?: [^\s|;&`]+){0,8}? -a",
            r"|(?:sqlcmd|zip)(?: [^\s|;&`]+){0,8}? -P|ldapsearch(?: [^\s|;&`]+){0,8}? -w)",
            r#" ?["']?([^\s"'`]{3,})"#,
        ),
        ..VALUE
    },
    Rule {
        name: "password joined to its flag",
        sample: "mysql -u root -p§ shop",
        triggers: &["mysql", "mariadb", "7z "],
        pattern: r#"\b(?:mysql\w*|mariadb|7z)(?: [^\s|;&`]+){0,10}? -p["']?([^\s"'`]{3,})"#,
        ..VALUE
    },
    Rule {
        name: "user and password after a flag",
        sample: "curl -u admin:§ host",
        triggers: &["curl ", "smbclient", "http -a"],
        pattern: concat!(
            r#" (?:-[uUa]|--user) +["']?"#,
            r#"(?:[\w.@-]+[:%]([^\s"'`]{3,})|([\w+/=-]{16,}):)"#,
        ),
        ..VALUE
    },
    Rule {
        name: "signature in a URL",
        sample: "https://example.com/file?sig=§§",
        triggers: &["sig=", "signature="],
        pattern: r"(?i)[?&](?:sig|x-amz-signature)=([\w%+/=]{20,})",
        ..TOKEN
    },
];
