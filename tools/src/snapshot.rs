/// Runs a [`Plan`](crate::Plan), asserts that it meets its expectations, and compares its trace
/// with an [insta] snapshot. Accepting a snapshot therefore cannot approve a violation.
///
/// The snapshot is stored beside the calling test, and named after the scenario unless a third
/// argument names it. Without a [`Filter`](crate::Filter), it holds the scenario's `focus`.
///
/// ```no_run
/// let plan = backstay::load("tests/failover.ron").unwrap();
/// backstay::assert_trace!(plan, backstay::Filter::kinds(["role", "Promise"]));
/// ```
#[macro_export]
macro_rules! assert_trace {
    ($plan:expr $(,)?) => {{
        let plan: &$crate::Plan = &$plan;
        $crate::assert_trace!(plan, plan.focus())
    }};
    ($plan:expr, $filter:expr $(,)?) => {{
        let plan: &$crate::Plan = &$plan;
        $crate::assert_trace!(plan, $filter, plan.name())
    }};
    ($plan:expr, $filter:expr, $name:expr $(,)?) => {{
        let (plan, filter): (&$crate::Plan, $crate::Filter) = (&$plan, $filter);
        if let Err(problem) = plan.validate_filter(&filter) {
            panic!("{problem}; {}", problem.hint);
        }
        let report = plan.run_traced(filter);
        report.assert_passed();
        $crate::insta::with_settings!({ omit_expression => true }, {
            $crate::insta::assert_snapshot!($name, report.trace);
        });
    }};
}
