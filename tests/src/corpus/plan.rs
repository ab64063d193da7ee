//! The sizes of a corpus's sessions.

use std::f64::consts::TAU;

use fastrand::Rng;
use jiff::Timestamp;

/// The spread of the logarithm of session sizes: most sessions are small, and a few hold most of the bytes.
const SIGMA: f64 = 1.5;

/// Equal plans give equal files.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Bytes for each session, newest first. A session overshoots, to finish its turn and add the planted one.
    pub sizes: Vec<u64>,
    pub seed: u64,
    /// The sessions lie in the half year before this.
    pub now: Timestamp,
}

impl Plan {
    /// A user's history: sessions of log-normal size that add up to `bytes`.
    pub fn history(bytes: u64, mean_session_bytes: u64, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (mut sizes, mut left) = (Vec::new(), bytes);
        while left > 0 {
            // Box and Muller's normal, shifted so that the factor's mean is 1.
            let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
            let factor = (SIGMA * normal - SIGMA * SIGMA / 2.0).exp();
            let size = ((mean_session_bytes as f64 * factor) as u64).clamp(1, left);
            sizes.push(size);
            left -= size;
        }
        Self { sizes, seed, now: Timestamp::now() }
    }

    /// `count` sessions of one size.
    pub fn even(count: usize, session_bytes: u64, seed: u64) -> Self {
        Self { sizes: vec![session_bytes; count], seed, now: Timestamp::now() }
    }
}
