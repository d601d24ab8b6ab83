//! The solver meets what the driver and its users rely on.

use retrograde_evaluation::conformance::assert_conforms;
use retrograde_solver_template::SolverTemplate;

#[test]
fn it_conforms() {
    assert_conforms(&SolverTemplate::default());
}
