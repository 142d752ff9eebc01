//! Topics, from whole words.

use crate::text::{self, words};

const MAX_SCANNED_CHARS: usize = 20_000;

fn of_word(word: &str) -> &'static [&'static str] {
    match word {
        "async" | "await" | "asyncio" | "coroutine" | "coroutines" => &["async", "async-patterns"],
        "asynchronous" | "asynchronously" | "tokio" | "promise" | "promises" => &["async"],
        "concurrency" | "concurrent" | "mutex" | "deadlock" | "deadlocks" | "threads"
        | "goroutine" | "semaphore" => &["concurrency"],
        "database" | "databases" | "db" | "sql" | "sqlite" | "postgres" | "postgresql"
        | "mysql" | "mongodb" | "duckdb" | "orm" | "migrations" | "transaction"
        | "transactions" => &["database"],
        "test" | "tests" | "testing" | "jest" | "vitest" | "unittest" | "fixture" | "fixtures"
        | "mocks" | "tdd" => &["testing"],
        "pytest" => &["testing", "python"],
        "api" | "apis" | "endpoint" | "endpoints" | "graphql" | "grpc" | "restful" | "openapi"
        | "webhook" => &["api"],
        "security" | "secure" | "insecure" | "auth" | "authentication" | "authorization"
        | "oauth" | "jwt" | "xss" | "csrf" | "vulnerability" | "vulnerabilities" | "encryption"
        | "encrypt" | "credentials" | "password" | "passwords" | "secrets" => &["security"],
        "performance" | "latency" | "throughput" | "optimization" | "optimisation" | "optimize"
        | "optimise" | "benchmark" | "bottleneck" | "slow" | "slower" | "faster" | "profiling" => {
            &["performance"]
        }
        "cache" | "caches" | "cached" | "caching" | "redis" | "memoization" => &["caching"],
        "python" | "py" | "pip" | "django" | "flask" | "fastapi" | "pydantic" => &["python"],
        "mypy" | "pyright" => &["python", "type-safety"],
        "rust" | "rs" | "cargo" | "clippy" | "serde" => &["rust"],
        "javascript" | "js" | "nodejs" | "npm" | "pnpm" => &["javascript"],
        "typescript" | "ts" | "tsx" | "tsc" => &["typescript"],
        "golang" => &["go"],
        "react" | "vue" | "svelte" | "css" | "html" | "frontend" | "tailwind" | "ui" => {
            &["frontend"]
        }
        "architecture" | "architectural" | "microservice" | "microservices" | "monolith"
        | "decoupling" | "coupling" => &["architecture"],
        "exception" | "exceptions" | "retry" | "retries" | "panic" | "panics" | "backoff" => {
            &["error-handling"]
        }
        "logging" | "logger" | "loggers" | "log" | "logs" | "tracing" => &["logging"],
        "typing" | "generics" | "typecheck" | "typesafe" => &["type-safety"],
        "git" | "rebase" | "worktree" | "worktrees" => &["git"],
        "docker" | "dockerfile" | "kubernetes" | "deploy" | "deployment" | "terraform" | "ci" => {
            &["deployment"]
        }
        "config" | "configuration" => &["configuration"],
        "documentation" | "docs" | "readme" | "changelog" => &["documentation"],
        "refactor" | "refactored" | "refactoring" => &["refactoring"],
        _ => &[],
    }
}

fn of_pair(first: &str, second: &str) -> &'static [&'static str] {
    match (first, second) {
        ("event", "loop") => &["async", "async-patterns"],
        ("race", "condition" | "conditions") => &["concurrency"],
        ("error", "handling" | "handler" | "handlers" | "boundary")
        | ("handle" | "handles" | "handling", "errors")
        | ("try", "catch" | "except") => &["error-handling"],
        (
            "type",
            "safety" | "safe" | "hint" | "hints" | "annotation" | "annotations" | "checker"
            | "checking" | "system" | "guard",
        ) => &["type-safety"],
        ("sql" | "command" | "prompt", "injection") => &["security"],
        ("dependency", "injection") | ("design", "pattern" | "patterns") | ("of", "concerns") => {
            &["architecture"]
        }
        _ => &[],
    }
}

pub fn of(text: &str) -> Vec<String> {
    let lower = text::head(text, MAX_SCANNED_CHARS).to_lowercase();
    let mut topics = Vec::new();
    let mut before = "";
    for word in words::words(&lower) {
        if !word.is_ascii() {
            for run in words::script_runs(word) {
                topics.extend(of_word(run));
            }
        }
        topics.extend(of_word(word));
        topics.extend(of_pair(before, word));
        before = word;
    }
    topics.sort_unstable();
    topics.dedup();
    topics
        .into_iter()
        .map(|topic: &&str| topic.to_string())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_whole_words_only() {
        assert_eq!(
            of("Async/await keeps the Database fast; mind error handling."),
            ["async", "async-patterns", "database", "error-handling"]
        );
        assert_eq!(of("The latest rapid catalog is a contest."), [""; 0]);
    }
}
