//! Help, completions, and the commands that the manual shows.

use crate::support::*;

fn commands(home: &Home) -> Vec<String> {
    let help = home.run(&["--help"]);
    let lines = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    lines
        .map(|line| line.split_whitespace().next().unwrap().to_string())
        .filter(|name| name != "help")
        .collect()
}

/// The first code block that follows `heading` in a page.
fn block(page: &str, heading: &str) -> String {
    let text = read(in_repository(page));
    text.split_once(heading)
        .unwrap()
        .1
        .split("```")
        .nth(1)
        .unwrap()
        .split_once('\n')
        .unwrap()
        .1
        .into()
}

fn in_shell(home: &Home, script: &str) -> String {
    Ran::of(home.program("sh").args(["-ec", script]), "").ok()
}

#[test]
fn every_command_has_an_example_and_a_place_in_the_manual() {
    let (home, manual) = (Home::new(), read(in_repository("docs/commands.md")));
    assert!(commands(&home).len() > 20);
    for command in commands(&home) {
        let help = home.run(&[&command, "--help"]);
        assert_has(
            help.split_once("Example").unwrap().1,
            &format!("afterword {command}"),
        );
        assert_has(&manual, &format!("`{command}"));
        let flags = help
            .split_whitespace()
            .filter(|word| word.starts_with("--") && *word != "--help");
        flags.for_each(|flag| assert_has(&manual, flag.trim_end_matches([';', ','])));
    }
}

#[test]
fn completions_know_the_commands() {
    let home = Home::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_has(&home.run(&["completions", shell]), "agent-tree");
    }
}

#[test]
#[ignore = "needs bash, zsh and fish"]
fn the_shells_take_their_completions() {
    let home = Home::new();
    in_shell(
        &home,
        "for shell in bash zsh fish; do afterword completions $shell > $shell; $shell -n ./$shell; done",
    );
    assert_has(
        &in_shell(
            &home,
            "fish -c 'source ./fish; complete -C \"afterword reex\"'",
        ),
        "reextract",
    );
}

#[test]
#[cfg(unix)]
fn the_readmes_example_prints_what_it_shows() {
    let home = Home::new();
    write(
        &home.project.join("hooks/example-payload.json"),
        read(in_repository("hooks/example-payload.json")),
    );
    let printed = in_shell(&home, &block("README.md", "without an agent"));
    let shown = block("README.md", "It prints");
    let date = regex::Regex::new(r"\d{4}-\d\d-\d\d").unwrap();
    let shown = date
        .replace(shown.trim_end(), "")
        .replace("afterword", "shop");
    assert_has(&date.replace(&printed, ""), &shown);
}

#[test]
#[ignore = "needs jq, fzf and git"]
fn the_recipes_work() {
    let mut home = Home::new();
    std::fs::remove_dir_all(home.project.join(".git")).unwrap();
    in_shell(
        &home,
        "git init -q; git config user.name Dev; git config user.email dev@example.com",
    );
    let recipe = |heading: &str| block("docs/recipes.md", heading);
    home.note(&[
        "Prices are stored as cents in src/money.rs.",
        "--type",
        "decision",
    ]);
    assert_has(
        &in_shell(&home, &recipe("## Decisions as a list")),
        "Prices are stored as cents",
    );
    assert_has(&in_shell(&home, &recipe("## The files")), "1 src/money.rs");

    in_shell(&home, &recipe("## Remember commit"));
    in_shell(&home, "git commit -q --allow-empty -m 'Tidy up'");
    in_shell(
        &home,
        "git commit -q --allow-empty -m 'Drop the cache' -m 'It served $stale `prices`.'",
    );
    assert_eq!(
        home.texts(&["--topic", "commit"]),
        ["Drop the cache\n\nIt served $stale `prices`."]
    );

    home.set("FZF_DEFAULT_OPTS", "--filter=cents");
    assert_has(
        &in_shell(&home, &recipe("## Pick")),
        "Files      src/money.rs",
    );
}
