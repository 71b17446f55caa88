//! A single edit anywhere in an example workflow causes at most one diagnostic.

use dw_planner::Options;

use crate::check_document;

const EXAMPLES: [&str; 5] = [
    include_str!("../../../examples/audit.workflow.yaml"),
    include_str!("../../../examples/fix-until-green.workflow.yaml"),
    include_str!("../../../examples/gated-migration.workflow.yaml"),
    include_str!("../../../examples/migrate.workflow.yaml"),
    include_str!("../../../examples/review.workflow.yaml"),
];

/// `edit` returns the replacements to test for one line.
#[track_caller]
fn assert_at_most_one_diagnostic(edit: impl Fn(&str) -> Vec<String>) {
    let (mut failures, mut detected_count) = (Vec::new(), 0);
    for example in EXAMPLES {
        let lines: Vec<_> = example.lines().collect();
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.trim_start().starts_with('#')) {
            for edited in edit(line) {
                let text = [&lines[..index], &[&edited], &lines[index + 1..]].concat().join("\n");
                let messages: Vec<_> =
                    check_document(&text, &Options::default()).1.into_iter().map(|it| it.message).collect();
                detected_count += usize::from(messages.len() == 1);
                failures.extend((messages.len() > 1).then(|| format!("{edited}\n  {messages:?}")));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(detected_count > 0, "no edit caused a diagnostic");
}

fn parse_key(line: &str) -> Option<&str> {
    let (key, _) = line.trim_start_matches([' ', '-']).split_once(':')?;
    key.chars().all(char::is_alphabetic).then_some(key)
}

#[test]
fn deleted_letter() {
    assert_at_most_one_diagnostic(|line| {
        let ends =
            line.match_indices(|character: char| !character.is_alphabetic()).map(|(end, _)| end).chain([line.len()]);
        let ends = ends.filter(|end| line[..*end].chars().rev().take_while(char::is_ascii_alphabetic).count() > 3);
        ends.filter(|_| parse_key(line).is_some()).map(|end| [&line[..end - 2], &line[end - 1..]].concat()).collect()
    });
}

#[test]
fn renamed_field() {
    // Renaming either key causes a separate diagnostic for each field that it declared.
    let is_declaration = |key: &&str| ["properties", "required"].contains(key);
    assert_at_most_one_diagnostic(|line| {
        Vec::from_iter(parse_key(line).filter(|key| !is_declaration(key)).map(|key| line.replacen(key, "other", 1)))
    });
}

#[test]
fn changed_phase_or_schema_type() {
    let types = ["agent", "parallel", "pipeline", "loop", "command", "string", "array", "object"];
    assert_at_most_one_diagnostic(|line| match line.split_once("type: ") {
        Some((indent, _)) if indent.trim().is_empty() => types.map(|other| format!("{indent}type: {other}")).into(),
        _ => Vec::new(),
    });
}

#[test]
fn added_or_deleted_list_marker() {
    assert_at_most_one_diagnostic(|line| match (line.trim_start(), line.len() - line.trim_start().len()) {
        (rest, _) if rest.starts_with("- ") => vec![line.replacen("- ", "  ", 1)],
        (rest, indent @ 2..) if parse_key(line).is_some() => vec![format!("{}- {rest}", &line[..indent - 2])],
        _ => Vec::new(),
    });
}

#[test]
fn duplicated_line() {
    assert_at_most_one_diagnostic(|line| vec![format!("{line}\n{line}")]);
}

#[test]
fn deleted_or_indented_args_schema_key() {
    assert_at_most_one_diagnostic(|line| {
        if line == "argsSchema:" { vec![String::new(), format!("  {line}")] } else { Vec::new() }
    });
}

#[test]
fn indented_verification_key() {
    assert_at_most_one_diagnostic(|line| Vec::from_iter(line.ends_with(" verification:").then(|| format!("  {line}"))));
}

#[test]
fn deleted_first_line_of_a_phase() {
    assert_at_most_one_diagnostic(|line| Vec::from_iter(line.starts_with("  - id: ").then(String::new)));
}
