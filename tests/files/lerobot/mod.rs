//! LeRobot datasets.

mod reading;
mod writing;
