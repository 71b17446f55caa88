use dw_test_support::Action;
use serde_json::json;

use crate::browser::Browser;
use crate::{AREAS, environment};

const MARKUP: &str = "</dd></pre><img src=missing.png><script>document.title = 'taken'</script>";
const BACKGROUND: &str = "getComputedStyle(document.body).backgroundColor";

#[test]
#[ignore = "needs Chromium: cargo test --workspace --test plan -- --ignored"]
fn a_report_shows_the_whole_run_and_a_models_text_stays_text() {
    let environment = environment();
    environment.init_repository();
    environment.model.on(
        "Make the change",
        [Action::shell(format!("mkdir src && echo \"{MARKUP}\" > src/new.txt")), Action::answer()],
    );
    environment.model.on("Judge the change", [Action::reply(json!({ "accepted": true, "reason": MARKUP }))]);
    environment.dw(["run", "fix.yaml", "--allow-mutation"]).succeeds();
    let page = environment.home.join("run.html");
    environment.dw(["report", "--out", page.to_str().unwrap()]).succeeds();

    let mut browser = Browser::open(&page);
    for (section, texts) in [
        ("run", &["completed", "/integration"][..]),
        ("timeline", &["probe/list", "Make the change.", "fix/edit.verify", MARKUP]),
        ("verdicts", &["accepted", MARKUP]),
        ("tokens", &["fix", &environment.model.requests()[0].model]),
        ("changes", &["src/new.txt", &format!("+{MARKUP}")]),
        ("plan", &["changes files", "setting up"]),
        ("phases", &["src/**", "test -f src/new.txt"]),
    ] {
        let shown = browser.evaluate(&format!("document.getElementById('{section}').textContent"));
        assert!(
            texts.iter().all(|text| shown.as_str().is_some_and(|shown| shown.contains(text))),
            "{section}: {shown}"
        );
    }
    assert_eq!(
        browser.evaluate("[document.title, document.querySelectorAll('img, script').length]"),
        json!(["fix · run", 0])
    );
    assert_eq!(browser.list_unexpected_events(), Vec::<&serde_json::Value>::new());
}

#[test]
#[ignore = "needs Chromium: cargo test --workspace --test plan -- --ignored"]
fn a_plan_page_works_by_keyboard_in_either_theme_and_on_a_phone() {
    let environment = environment();
    environment.dw(["plan", "review.yaml", AREAS, "--format", "html", "--out", "plan.html"]).succeeds();
    let mut browser = Browser::open(&environment.path("plan.html"));
    assert_eq!(
        browser.evaluate("['svg a', 'svg .arrow'].map(kind => document.querySelectorAll(kind).length)"),
        json!([3, 3])
    );

    let backgrounds = ["light", "dark"].map(|scheme| {
        browser.send_command(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
        browser.evaluate(BACKGROUND)
    });
    assert_ne!(backgrounds[0], backgrounds[1]);
    browser.press_key("Tab", 9, "");
    browser.press_key("ArrowRight", 39, "");
    assert_eq!(browser.evaluate(BACKGROUND), backgrounds[0]);

    let reaches_details = (0..20).any(|_| {
        browser.press_key("Tab", 9, "");
        browser.evaluate("document.activeElement.tagName") == "SUMMARY"
    });
    browser.press_key("Enter", 13, "\r");
    assert!(reaches_details && browser.evaluate("document.activeElement.parentElement.open") == true);

    browser.send_command(
        "Emulation.setDeviceMetricsOverride",
        json!({ "width": 380, "height": 700, "deviceScaleFactor": 1, "mobile": false }),
    );
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    assert_eq!(browser.list_unexpected_events(), Vec::<&serde_json::Value>::new());
}

#[test]
fn a_report_outlives_its_workflow_and_owns_up_to_a_dry_run() {
    let environment = environment();
    environment.dw(["run", "review.yaml", AREAS, "--dry-run"]).succeeds();
    std::fs::remove_file(environment.path("review.yaml")).unwrap();
    environment.dw(["report"]).succeeds().assert_output_contains("This was a dry run").assert_output_contains("<svg");
}
