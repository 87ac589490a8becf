//! The options of `syncview lerobot`.

use std::path::PathBuf;

use clap::Args;
use syncview::output::LeRobotEpisode;
use syncview::render::Backend;
use syncview::{Result, Size};

use super::inputs::numbered;
use super::{Timeline, check_input};
use crate::names::choice;

#[derive(Debug, Args)]
pub struct Lerobot {
    /// The dataset's folder, which is made if it is not there
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// Input N's key in the dataset; tables with the same key are joined [default:
    /// observation.images.cameraN, or observation.state]
    #[arg(long, value_name = "N=KEY", value_parser = numbered::<String>)]
    pub feature: Vec<(usize, String)>,
    /// What the robot does in this episode
    #[arg(long, value_name = "TEXT")]
    pub task: String,
    /// Adds the episode to the dataset, if there is one already
    #[arg(long)]
    pub add: bool,
    /// Stretches every camera's pictures to this size [default: each one's own]
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,
    /// What a new dataset calls its robot
    #[arg(long, value_name = "NAME")]
    pub robot_type: Option<String>,
    /// What converts the pictures
    #[arg(long, value_parser = choice::<Backend>(), default_value = "auto")]
    pub backend: Backend,
    #[command(flatten)]
    pub timeline: Timeline,
}

impl Lerobot {
    pub fn episode(&self) -> Result<LeRobotEpisode> {
        let episode = LeRobotEpisode::new(&self.output, &self.task);
        let mut episode = episode.adding(self.add).backend(self.backend);
        for (input, key) in &self.feature {
            check_input("--feature", *input, self.timeline.inputs.paths.len())?;
            episode = episode.feature(*input, key);
        }
        if let Some(size) = self.size {
            episode = episode.size(size);
        }
        if let Some(name) = &self.robot_type {
            episode = episode.robot_type(name);
        }
        Ok(episode)
    }
}
