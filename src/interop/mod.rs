//! Adapters for other array libraries, each behind the feature of its name.

#[cfg(feature = "candle")]
pub mod candle;
#[cfg(feature = "ndarray")]
pub mod ndarray;
