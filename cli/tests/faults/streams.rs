//! Awkward bytes, noise, and nowhere to write.

use std::process::Stdio;

use dw_test_support::{Action, codex_binary, json};

use crate::{Job, on_turn_and_exec};

on_turn_and_exec!(
    a_huge_answer_with_line_separators_arrives_whole,
    split_characters_and_noise_change_nothing,
    a_full_disk_is_a_clear_error_and_the_run_resumes,
    a_closed_standard_output_loses_nothing,
);

const AWKWARD: &str = "é\u{2028}\u{2029}\u{85}😀\r\n\"\\";

fn a_huge_answer_with_line_separators_arrives_whole(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({"retries": 0}));
    let answer = json!({"note": format!("{AWKWARD}{}", "x".repeat(80)).repeat(5_000_000 / 96)});
    job.environment.model.on("Task a.", [Action::reply(answer.clone())]);

    assert!(job.run().succeeds().json()["result"][0] == answer);
}

fn split_characters_and_noise_change_nothing(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({"retries": 0}));
    let noisy = format!(
        "echo 'Using version manager 1.2'; head -c 300000 /dev/urandom >&2; '{}' \"$@\" | dd bs=1",
        codex_binary().display()
    );
    job.environment.use_codex(&job.environment.write_program("noisy", &noisy), &[]);
    let answer = json!({"note": AWKWARD.repeat(50)});
    job.environment.model.on("Task a.", [Action::reply(answer.clone())]);

    assert_eq!(job.run().succeeds().assert_output_excludes("version manager").json()["result"][0], answer);

    job.environment.assert_no_processes();
}

fn a_full_disk_is_a_clear_error_and_the_run_resumes(transport: &'static str) {
    let job = Job::new(transport, &["small", "large", "later"], json!({"concurrency": 1}));
    job.environment.model.on("Task large.", [Action::reply(json!({"note": "x".repeat(400_000)}))]);
    // A limit on the size of files fills the disk for us alone.
    let unlimited = format!("ulimit -S -f unlimited; exec '{}' \"$@\"", codex_binary().display());
    job.environment.use_codex(&job.environment.write_program("unlimited", &unlimited), &[]);
    let mut limited =
        job.environment.command("sh", ["-c", "trap '' XFSZ; ulimit -S -f 200; exec codex-dw \"$@\"", "sh"]);

    job.environment
        .run(limited.args(job.arguments()))
        .fails()
        .assert_output_contains("File too large")
        .assert_output_excludes("panicked");

    assert_eq!(job.requests("later"), 0);
    job.resume().succeeds();
    assert_eq!((job.requests("small"), job.requests("later")), (1, 1));
}

fn a_closed_standard_output_loses_nothing(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({}));
    let mut command = job.environment.command("codex-dw", job.arguments());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    (child.stdout, child.stderr) = (None, None);

    assert_eq!(child.wait().unwrap().code(), Some(0));

    assert_eq!(job.state()["status"], "completed");
}
