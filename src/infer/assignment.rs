//! Which feed goes to which of a model's inputs, before any shape is worked out.
//!
//! The rules, in order:
//!
//! 1. The caller's own bindings hold.
//! 2. A feed takes the port of its name. Tensor feed `N` also takes a port named `input<N>`.
//! 3. Of the ports left that can take pictures, those with the most axes are for the videos.
//! 4. If one port and one tensor feed are left over, they go together.

use super::port::{PICTURE_RANK, Port};
use super::{Feed, comma_separated};
use crate::{Error, Result};

/// Feeds and ports are both given by their indices.
pub(super) struct PortAssignment<'a> {
    pub feeds: &'a [Feed],
    pub ports: &'a [Port],
    /// The ports that take the videos' pictures.
    pub picture_ports: Vec<usize>,
    /// Each feed's port. A video needs none, since it can share one or take the next that is free.
    port_of_feed: Vec<Option<usize>>,
}

impl<'a> PortAssignment<'a> {
    /// `bindings` are the caller's, as in [`ModelOptions`](super::ModelOptions).
    pub fn new(bindings: &[(usize, String)], feeds: &'a [Feed], ports: &'a [Port]) -> Result<Self> {
        let mut assignment = Self {
            feeds,
            ports,
            picture_ports: Vec::new(),
            port_of_feed: vec![None; feeds.len()],
        };
        for (feed, port_name) in bindings {
            assignment.bind_as_asked(*feed, port_name)?;
        }
        assignment.bind_by_name();
        assignment.choose_picture_ports();
        assignment.bind_last_tensor();
        Ok(assignment)
    }

    pub fn videos(&self) -> impl Iterator<Item = usize> {
        (0..self.feeds.len()).filter(|&feed| self.feeds[feed].is_video())
    }

    fn tensors(&self) -> impl Iterator<Item = usize> {
        (0..self.feeds.len()).filter(|&feed| !self.feeds[feed].is_video())
    }

    pub fn port_of(&self, feed: usize) -> Option<usize> {
        self.port_of_feed[feed]
    }

    /// The first video that is bound to a port.
    pub fn video_for(&self, port: usize) -> Option<usize> {
        self.videos().find(|&feed| self.port_of(feed) == Some(port))
    }

    /// The tensor feed that is bound to a port.
    pub fn tensor_for(&self, port: usize) -> Option<usize> {
        self.tensors()
            .find(|&feed| self.port_of(feed) == Some(port))
    }

    fn has_video(&self) -> bool {
        self.feeds.iter().any(Feed::is_video)
    }

    fn bind(&mut self, feed: usize, port: usize, reason: &str) {
        let port_name = &self.ports[port].name;
        log::debug!("input {feed} is bound to the model's {port_name:?} {reason}");
        self.port_of_feed[feed] = Some(port);
    }

    fn bind_as_asked(&mut self, feed: usize, name: &str) -> Result<()> {
        let Some(port) = self.ports.iter().position(|port| port.name == name) else {
            return Err(Error::usage(format!(
                "it has no input named {name:?}; its inputs are {}",
                comma_separated(self.ports)
            )));
        };
        if feed >= self.feeds.len() {
            return Err(Error::usage(format!(
                "there is no input {feed} to bind to {name:?}"
            )));
        }
        // Several videos may share a port, but a tensor needs one to itself.
        if self.port_of(feed).is_some() || self.tensor_for(port).is_some() {
            let message = format!("input {feed} or {name:?} is bound twice; keep one");
            return Err(Error::usage(message));
        }

        self.bind(feed, port, "as asked");
        Ok(())
    }

    fn bind_by_name(&mut self) {
        for feed in 0..self.feeds.len() {
            if self.port_of(feed).is_none()
                && let Some(port) = (0..self.ports.len()).find(|&port| self.names_match(feed, port))
            {
                self.bind(feed, port, "by name");
            }
        }
    }

    /// Whether a port is free, and has a name that stands for this feed.
    fn names_match(&self, feed: usize, port: usize) -> bool {
        if self.port_of_feed.contains(&Some(port)) {
            return false;
        }

        let port_name = &self.ports[port].name;
        let has_same_name = port_name.eq_ignore_ascii_case(&self.feeds[feed].name);
        if self.feeds[feed].is_video() {
            return has_same_name;
        }

        // Exporters also give names such as `input0` to batches of pictures, which have more axes.
        let has_same_number =
            *port_name == format!("input{feed}") && self.ports[port].rank() <= PICTURE_RANK;
        // A table that happens to have the name of the only port for pictures does not take it.
        (has_same_name || has_same_number) && !self.is_needed_for_pictures(port)
    }

    fn is_needed_for_pictures(&self, port: usize) -> bool {
        let able = (0..self.ports.len()).filter(|&other| self.ports[other].can_take_pictures());
        self.has_video() && able.eq([port])
    }

    /// The ports that no tensor feed has, and that do not fill themselves as a mask does.
    fn open_ports(&self) -> impl Iterator<Item = usize> {
        (0..self.ports.len())
            .filter(|&port| self.tensor_for(port).is_none() && !self.ports[port].is_pixel_mask())
    }

    fn choose_picture_ports(&mut self) {
        if !self.has_video() {
            return;
        }

        // A port for a table, such as [batch, rows, 3], can look like one picture. It then has
        // fewer axes than the port that is meant for them.
        let can_take_pictures = |&port: &usize| self.ports[port].can_take_pictures();
        let mut able: Vec<usize> = self.open_ports().filter(can_take_pictures).collect();
        let highest_rank = able.iter().map(|&port| self.ports[port].rank()).max();
        able.retain(|&port| Some(self.ports[port].rank()) == highest_rank);
        self.picture_ports = able;
    }

    fn bind_last_tensor(&mut self) {
        let is_not_for_pictures = |port: &usize| !self.picture_ports.contains(port);
        let is_unbound = |&feed: &usize| self.port_of(feed).is_none();
        let spare_ports: Vec<usize> = self.open_ports().filter(is_not_for_pictures).collect();
        let spare_feeds: Vec<usize> = self.tensors().filter(is_unbound).collect();

        if let (&[port], &[feed]) = (spare_ports.as_slice(), spare_feeds.as_slice()) {
            self.bind(feed, port, "because only those two are left");
        } else if !spare_feeds.is_empty() {
            log::debug!("inputs {spare_feeds:?} are bound to none of the model's");
        }
    }
}
