//! Collects the diagnostic codes of every crate, for `codex-dw explain`.

use dw_ir::Code;

/// Returns the codes sorted by name.
pub fn list_codes() -> Vec<&'static Code> {
    let lists = [
        dw_ir::codes::ALL,
        dw_syntax::codes::ALL,
        dw_declarative::codes::ALL,
        dw_driver::codes::ALL,
        dw_typescript::codes::ALL,
        dw_warble::codes::ALL,
    ];
    let mut codes: Vec<_> = lists.into_iter().flatten().copied().chain(dw_planner::all_codes()).collect();
    codes.sort_by_key(|code| code.name);
    codes
}
