//! Primary-backup as it is built in, beside the same source compiled here as a user's protocol.

#[path = "../../protocols/src/primary_backup/mod.rs"]
#[allow(unreachable_pub, unused_imports)]
mod primary_backup;
#[path = "../../protocols/src/refusals.rs"]
#[allow(dead_code)]
mod refusals;
#[path = "../../protocols/src/runs.rs"]
#[allow(dead_code, unused_imports)]
mod runs;
#[path = "../../protocols/src/sessions.rs"]
#[allow(dead_code, unused_imports)]
mod sessions;

// The borrowed source names this crate.
use backstay_actors as _;
use backstay_tests::timing::side_by_side;

fn main() {
    let registry = backstay::registry().with::<primary_backup::PrimaryBackup>("plugged-in");
    let [plugged_in, built_in] = ["plugged-in", "primary-backup"].map(|protocol| {
        let text = format!(r#"Scenario(protocol: {protocol:?}, sites: 5, duration: "300s")"#);
        let plan = registry.parse("bench", &text).expect("the scenario is sound");
        move || plan.run().summary.events
    });
    side_by_side("events/s: plugged in, built in, ratio", plugged_in, built_in);
}
