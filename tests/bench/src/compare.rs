//! Measures each row for each tool and prints a Markdown table. The trials of different tools alternate.

use std::panic::{self, AssertUnwindSafe};
use std::path::{self, Path, PathBuf};
use std::time::{Duration, Instant};

use crate::fixture::{Fixture, Tool, Workload, get_current_program};
use crate::meter::Measurements;
use crate::rows::{self, Row};

/// A fast command is repeated until its trials have taken this long in total.
const MIN_MEASUREMENT_TIME: Duration = Duration::from_millis(500);
const TABLE_HEADER: &str = "| Row | Tool | Wall s | CPU s | Peak MB | Written MB | Own CPU s | Own peak MB | Own written MB | Against ours: wall, CPU, peak |
|---|---|--:|--:|--:|--:|--:|--:|--:|---|";

#[derive(clap::Args)]
pub struct Args {
    /// Measure only these rows; a trailing * matches any suffix
    #[arg(value_name = "ROW")]
    rows: Vec<String>,

    /// Skip these rows
    #[arg(long, value_name = "ROW")]
    skip: Vec<String>,

    /// List the rows without measuring them
    #[arg(long)]
    list: bool,

    /// Report the median of at least this many trials
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,

    /// Also measure the binaries of another build, such as the previous release, in alternating trials
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,

    /// The command of the TypeScript codex-dw, such as "node /path/to/cli.js"
    #[arg(long, value_name = "COMMAND")]
    original: Option<String>,

    /// The command of the app-server peer, such as "node /path/to/run-workflow.js"
    #[arg(long, value_name = "COMMAND")]
    peer: Option<String>,
}

struct Subject {
    name: &'static str,
    fixture: Fixture,
    workload: Workload,
    trials: Vec<Measurements>,
}

pub fn run(args: &Args, binaries: &Path) -> bool {
    let matches_any = |row: &Row, patterns: &[String]| {
        let matches = |pattern: &String| pattern.strip_suffix('*').is_some_and(|start| row.name.starts_with(start));
        patterns.contains(&row.name) || patterns.iter().any(matches)
    };
    let mut rows = rows::list_rows();
    rows.retain(|row| (args.rows.is_empty() || matches_any(row, &args.rows)) && !matches_any(row, &args.skip));
    if rows.is_empty() {
        eprintln!("No row matches ROW and --skip. See --list.");
        return false;
    }
    if args.list {
        rows.iter().for_each(|row| println!("{:<26} {}", row.name, row.description));
        return true;
    }
    println!("{TABLE_HEADER}");
    // A failed command panics. Catching the panic fails only its row.
    let failed = |row: &&Row| panic::catch_unwind(AssertUnwindSafe(|| measure_row(row, args, binaries))).is_err();
    rows.iter().filter(failed).inspect(|row| println!("| {} | failed |", row.name)).count() == 0
}

fn measure_row(row: &Row, args: &Args, binaries: &Path) {
    let baseline = args.baseline.as_ref().map(|directory| path::absolute(directory).unwrap());
    let tools = [
        Some(("ours", Tool::Ours, binaries, None)),
        baseline.as_deref().map(|binaries| ("baseline", Tool::Ours, binaries, None)),
        Some(("floor", Tool::Floor, binaries, None)),
        args.original.as_deref().map(|command| ("original", Tool::Original, binaries, Some(command))),
        args.peer.as_deref().map(|command| ("peer", Tool::Peer, binaries, Some(command))),
    ];
    let prepare = |(name, tool, binaries, command)| {
        let fixture = Fixture::new(binaries, command);
        Subject { name, workload: (row.prepare)(&fixture, tool), fixture, trials: Vec::new() }
    };
    let mut subjects: Vec<_> =
        tools.into_iter().flatten().filter(|(_, tool, ..)| row.tools.contains(tool)).map(prepare).collect();

    for _ in 0..args.trials {
        for subject in &mut subjects {
            // Writeback of the previous tool's dirty pages would otherwise slow this trial.
            rustix::fs::sync();
            let start = Instant::now();
            while start.elapsed() < MIN_MEASUREMENT_TIME / args.trials {
                subject.run_trial();
            }
        }
    }
    let ours = subjects[0].compute_median();
    for subject in &subjects {
        let Measurements { wall, cpu, memory, written, own_cpu, own_memory, own_written } = subject.compute_median();
        let ratios = format!("{:.2}x, {:.2}x, {:.2}x", wall / ours.wall, cpu / ours.cpu, memory / ours.memory);
        let own = if own_memory > 0.0 {
            format!("{own_cpu:.2} | {own_memory:.0} | {own_written:.1}")
        } else {
            " | | ".to_owned()
        };
        let (name, tool, ratios) = (&row.name, subject.name, if subject.name == "ours" { "" } else { &ratios });
        println!("| {name} | {tool} | {wall:.4} | {cpu:.4} | {memory:.0} | {written:.1} | {own} | {ratios} |");
    }
}

impl Subject {
    fn run_trial(&mut self) {
        let (fixture, workload, environment) = (&self.fixture, &mut self.workload, &self.fixture.environment);
        if let Some(before_trial) = workload.before_trial {
            before_trial(fixture, workload);
        }
        environment.model.take_requests();
        let mut meter = environment.command(get_current_program(), ["meter", "--"]);
        let output =
            meter.args(workload.program.as_ref().unwrap_or(&fixture.program)).args(&workload.args).output().unwrap();
        assert!(output.status.success(), "{} failed: {}", self.name, String::from_utf8_lossy(&output.stderr));
        assert_eq!(environment.model.take_requests().len(), workload.request_count, "request count of {}", self.name);
        self.trials.push(serde_json::from_slice(&output.stdout).unwrap());
    }

    fn compute_median(&self) -> Measurements {
        let compute_median = |select_field: fn(&Measurements) -> f64| {
            let mut values: Vec<_> = self.trials.iter().map(select_field).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        Measurements {
            wall: compute_median(|trial| trial.wall),
            cpu: compute_median(|trial| trial.cpu),
            memory: compute_median(|trial| trial.memory),
            written: compute_median(|trial| trial.written),
            own_cpu: compute_median(|trial| trial.own_cpu),
            own_memory: compute_median(|trial| trial.own_memory),
            own_written: compute_median(|trial| trial.own_written),
        }
    }
}
