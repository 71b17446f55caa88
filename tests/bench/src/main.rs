//! The benchmark. `docs/performance.md` explains its method.

mod compare;
mod fixture;
mod floor;
mod meter;
mod prefixes;
mod rows;
mod soak;
mod workflows;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

/// Measure codex-dw and warble-codex-local with the real Codex CLI and a scripted model
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    mode: Option<Mode>,

    #[command(flatten)]
    comparison: compare::Args,

    /// The directory that contains codex-dw and warble-codex-local
    #[arg(long, global = true, value_name = "DIR", default_value = "target/release")]
    binaries: PathBuf,
}

#[derive(clap::Subcommand)]
enum Mode {
    /// Kill runs at random times and resume them, checking that no result is lost, no call repeats and no process leaks
    Soak(soak::Args),
    /// Print the length of the common prefix of the requests of a fan-out
    Prefixes,
    #[command(hide = true)]
    Floor(floor::Args),
    #[command(hide = true)]
    Meter(meter::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let binaries = std::path::absolute(&cli.binaries).expect("--binaries must not be empty");
    let is_success = match cli.mode {
        Some(Mode::Floor(args)) => floor::run(&args),
        Some(Mode::Meter(args)) => meter::run(&args),
        _ if !binaries.join("codex-dw").is_file() => {
            eprintln!(
                "{} does not contain codex-dw. Run `cargo build --release`, or pass --binaries.",
                binaries.display()
            );
            false
        }
        Some(Mode::Soak(args)) => soak::run(&args, &binaries),
        Some(Mode::Prefixes) => prefixes::run(&binaries),
        None => compare::run(&cli.comparison, &binaries),
    };
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
