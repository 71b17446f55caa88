//! `codex-dw explain`

use anyhow::bail;
use dw_ir::Code;
use dw_ir::message_format::suggest_name;

use crate::error::{Exit, Result};
use crate::render::diagnostics::codes;
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw explain unknown-field
  codex-dw explain")]
pub struct Args {
    /// The name in brackets after `error` or `warning`; without one, all are listed
    code: Option<String>,
}

pub fn run(Args { code }: Args) -> Result<Exit> {
    let codes = codes::list_codes();
    let text = match code {
        Some(name) => format_explanation(&codes, &name)?,
        None => {
            let width = codes.iter().map(|code| code.name.len()).max().unwrap_or_default();
            codes
                .iter()
                .map(|code| format!("{:width$}  {}", code.name, format_summary(code)))
                .collect::<Vec<_>>()
                .join("\n")
        }
    };
    terminal::print_line(&text)?;
    Ok(Exit::Done)
}

fn format_explanation(codes: &[&Code], name: &str) -> Result<String> {
    let name = name.rsplit('[').next().unwrap_or(name).trim_end_matches(']');
    let Some(code) = codes.iter().find(|code| code.name.eq_ignore_ascii_case(name)) else {
        let hint =
            suggest_name(name, codes.iter().map(|code| code.name)).unwrap_or("`codex-dw explain` lists them".into());
        bail!("there is no diagnostic `{name}`; {hint}");
    };
    Ok([code.name, ""].into_iter().chain(get_explanation_lines(code)).collect::<Vec<_>>().join("\n"))
}

fn format_summary(code: &Code) -> String {
    get_explanation_lines(code).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

fn get_explanation_lines(code: &Code) -> impl Iterator<Item = &'static str> {
    code.explanation.lines().map(|line| line.trim_prefix(' '))
}
