//! Cutting a changed file into units.
