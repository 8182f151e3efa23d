//! Analyze and validate AMD GPU profiles.
