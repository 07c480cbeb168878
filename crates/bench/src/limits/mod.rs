//! What extreme inputs, large inputs and many requests cost. Memory is read from Linux's `/proc`.

pub mod churn;
pub mod extremes;
#[path = "../../../../tests/limits/inputs.rs"]
#[expect(dead_code, reason = "only the tests ask which inputs are heavy")]
pub mod inputs;
pub mod process;
pub mod scaling;
#[path = "../../../../tests/limits/traffic.rs"]
mod traffic;
