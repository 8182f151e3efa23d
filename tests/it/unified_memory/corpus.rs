use super::*;
use crate::support::{corpus, rocvet};

#[test]
#[ignore = "needs the corpus"]
fn a_generated_capture_passes_amds_rules() {
    let directory = scratch();
    let with_events = Rocpd::systems().write(&scenario(), directory.path().join("with")).unwrap();
    let without = Rocpd::systems().write(&process(), directory.path().join("without")).unwrap();
    for rules in ["rules/kfd/kfd-rules.json", "rules/unified-memory/rules.json"].map(corpus) {
        rocvet!["validate-rocpd", "-db", with_events, "-r", rules].exits(0);
        rocvet!["check", with_events, "--no-defaults", "--rules", rules].exits(0);
        rocvet!["validate-rocpd", "-db", without, "-r", rules].exits(65);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn listing_the_kfd_names_is_not_having_events() {
    for capture in ["rocpd/api-only-w7800", "json/908_results.json.gz"] {
        rocvet!["unified-memory", corpus(capture)].exits(3).prints("HSA_XNACK=1");
    }
}
