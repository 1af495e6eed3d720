//! Whether two findings are the same problem.
