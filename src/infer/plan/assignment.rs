//! Which feed goes to which of a model's inputs, before any shape is worked out.
//!
//! The rules, in order:
//!
//! 1. What the caller has said holds: constants, fed-back outputs, masks and bindings.
//! 2. A port whose name says what it wants gets that: a mask of pixels or steps, or a size.
//! 3. A feed takes the port of its name. Tensor feed `N` also takes a port named `input<N>`.
//! 4. The videos take the ports that can take pictures.
//! 5. If one port and one tensor feed are left over, they go together.

use crate::infer::port::{PICTURE_RANK, Port};
use crate::infer::{Feed, ModelOptions, comma_separated, model_error};
use crate::{Error, Result, Setting};

/// The input through which Hugging Face's DETR exports are told which pixels count.
const PIXEL_MASK: &str = "pixel_mask";
/// The input by which RT-DETR's own exports scale their boxes.
pub(super) const TARGET_SIZES: &str = "orig_target_sizes";

/// The endings that make a port the mask of the steps of another. The last is LeRobot's.
const MASK_ENDINGS: [(&str, MaskKind); 3] = [
    (".present", MaskKind::Present),
    ("_present", MaskKind::Present),
    ("_is_pad", MaskKind::Padding),
];

/// Which steps a mask has ones for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::infer) enum MaskKind {
    /// Those with a real sample.
    Present,
    /// Those at which the input is missing, or that are outside the recording.
    Padding,
}

/// What a port is for. Feeds and ports are both given by their indices.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum PortUse {
    Free,
    /// These videos. The list is empty only while the assignment is being made.
    Pictures(Vec<usize>),
    Tensor(usize),
    /// A constant or a fed-back output, which the options have under the port's name.
    Given,
    MaskOfFeed(usize, MaskKind),
    MaskOfPort(usize, MaskKind),
    PixelMask,
    PictureSize,
}

/// The use of each port.
pub(super) fn assign(
    options: &ModelOptions,
    feeds: &[Feed],
    ports: &[Port],
) -> Result<Vec<PortUse>> {
    let mut assignment = PortAssignment {
        feeds,
        ports,
        uses: vec![PortUse::Free; ports.len()],
    };
    assignment.take_as_asked(options)?;
    let is_any_video_bound = assignment.videos().any(|feed| assignment.is_bound(feed));

    assignment.take_self_describing_ports();
    assignment.bind_by_name();
    assignment.choose_picture_ports()?;
    assignment.bind_other_videos(is_any_video_bound)?;
    assignment.bind_last_tensor();
    Ok(assignment.uses)
}

struct PortAssignment<'a> {
    feeds: &'a [Feed],
    ports: &'a [Port],
    uses: Vec<PortUse>,
}

impl PortAssignment<'_> {
    fn videos(&self) -> impl Iterator<Item = usize> {
        (0..self.feeds.len()).filter(|&feed| self.feeds[feed].is_video())
    }

    fn unbound_videos(&self) -> Vec<usize> {
        self.videos().filter(|&feed| !self.is_bound(feed)).collect()
    }

    fn unbound_tensors(&self) -> Vec<usize> {
        let tensors = (0..self.feeds.len()).filter(|&feed| !self.feeds[feed].is_video());
        tensors.filter(|&feed| !self.is_bound(feed)).collect()
    }

    fn is_bound(&self, feed: usize) -> bool {
        self.uses.iter().any(|port_use| match port_use {
            PortUse::Pictures(videos) => videos.contains(&feed),
            other => *other == PortUse::Tensor(feed),
        })
    }

    fn ports_where(&self, is_wanted: impl Fn(&PortUse) -> bool) -> Vec<usize> {
        let ports = 0..self.ports.len();
        ports.filter(|&port| is_wanted(&self.uses[port])).collect()
    }

    fn free_ports(&self) -> Vec<usize> {
        self.ports_where(|port_use| *port_use == PortUse::Free)
    }

    fn picture_ports(&self) -> Vec<usize> {
        self.ports_where(|port_use| matches!(port_use, PortUse::Pictures(_)))
    }

    fn bind(&mut self, feed: usize, port: usize, reason: &str) {
        let port_name = &self.ports[port].name;
        log::debug!("input {feed} is bound to the model's {port_name:?} {reason}");
        match &mut self.uses[port] {
            PortUse::Pictures(videos) => {
                videos.push(feed);
                videos.sort();
            }
            free if self.feeds[feed].is_video() => *free = PortUse::Pictures(vec![feed]),
            free => *free = PortUse::Tensor(feed),
        }
    }

    fn port_named(&self, name: &str) -> Result<usize> {
        let port = self.ports.iter().position(|port| port.name == name);
        port.ok_or_else(|| {
            Error::usage(format!(
                "it has no input named {name:?}; its inputs are {}",
                comma_separated(self.ports)
            ))
        })
    }

    fn check_feed(&self, feed: usize, port_name: &str) -> Result<()> {
        if feed < self.feeds.len() {
            return Ok(());
        }
        let message = format!("there is no input {feed} to bind to {port_name:?}");
        Err(Error::usage(message))
    }

    fn take_as_asked(&mut self, options: &ModelOptions) -> Result<()> {
        // A constant for a fed-back input is its first value, so the two go together.
        for name in options.constants.keys().chain(options.feedback.keys()) {
            let port = self.port_named(name)?;
            self.uses[port] = PortUse::Given;
        }

        for (masks, kind) in [
            (&options.present_masks, MaskKind::Present),
            (&options.padding_masks, MaskKind::Padding),
        ] {
            for (feed, name) in masks {
                let port = self.port_named(name)?;
                self.check_feed(*feed, name)?;
                if self.uses[port] != PortUse::Free {
                    return Err(Error::usage(format!("{name:?} is given twice; keep one")));
                }
                self.uses[port] = PortUse::MaskOfFeed(*feed, kind);
            }
        }

        let mut bindings = options.bindings.iter();
        bindings.try_for_each(|(feed, name)| self.bind_as_asked(*feed, name))
    }

    fn bind_as_asked(&mut self, feed: usize, name: &str) -> Result<()> {
        let port = self.port_named(name)?;
        self.check_feed(feed, name)?;

        // Several videos may share a port, but anything else needs one to itself.
        let is_video = self.feeds[feed].is_video();
        let has_room = match self.uses[port] {
            PortUse::Free => true,
            PortUse::Pictures(_) => is_video,
            _ => false,
        };
        if self.is_bound(feed) || !has_room {
            let message = format!("input {feed} or {name:?} is bound twice; keep one");
            return Err(Error::usage(message));
        }
        if is_video && !self.ports[port].has_axes_of_pictures() {
            return Err(model_error(format!(
                "input {feed} is a video, but {name:?} does not take pictures: it takes {}",
                comma_separated(self.ports)
            )));
        }

        self.bind(feed, port, "as asked");
        Ok(())
    }

    fn take_self_describing_ports(&mut self) {
        for port in self.free_ports() {
            let name = &self.ports[port].name;
            let is_a_feeds_name = self.feeds.iter().any(|feed| feed.is_named(name));
            self.uses[port] = match name.as_str() {
                _ if is_a_feeds_name => continue,
                PIXEL_MASK => PortUse::PixelMask,
                TARGET_SIZES if self.unbound_tensors().is_empty() => PortUse::PictureSize,
                _ => self.mask_by_name(name).unwrap_or(PortUse::Free),
            };
        }
    }

    fn mask_by_name(&self, name: &str) -> Option<PortUse> {
        MASK_ENDINGS.iter().find_map(|&(ending, kind)| {
            let masked_port = self.port_named(name.strip_suffix(ending)?).ok()?;
            Some(PortUse::MaskOfPort(masked_port, kind))
        })
    }

    fn bind_by_name(&mut self) {
        for feed in 0..self.feeds.len() {
            let mut free_ports = self.free_ports().into_iter();
            if !self.is_bound(feed)
                && let Some(port) = free_ports.find(|&port| self.names_match(feed, port))
            {
                self.bind(feed, port, "by name");
            }
        }
    }

    /// Whether a port has a name that stands for this feed.
    fn names_match(&self, feed: usize, port: usize) -> bool {
        let port_name = &self.ports[port].name;
        let has_same_name = self.feeds[feed].is_named(port_name);
        if self.feeds[feed].is_video() {
            return has_same_name && self.ports[port].has_axes_of_pictures();
        }

        // Exporters also give names such as `input0` to batches of pictures, which have more axes.
        let has_same_number =
            *port_name == format!("input{feed}") && self.ports[port].rank() <= PICTURE_RANK;
        // A table that happens to have the name of the only port for pictures does not take it.
        (has_same_name || has_same_number) && !self.is_needed_for_pictures(port)
    }

    fn is_needed_for_pictures(&self, port: usize) -> bool {
        let able = (0..self.ports.len()).filter(|&other| self.ports[other].can_take_colour());
        self.videos().next().is_some() && able.eq([port])
    }

    /// Sets aside the free ports that the videos without one are to have.
    fn choose_picture_ports(&mut self) -> Result<()> {
        if self.unbound_videos().is_empty() {
            return Ok(());
        }
        let ports = self.ports;
        let mut chosen = self.free_ports();
        chosen.retain(|&port| ports[port].rank() > PICTURE_RANK);
        chosen.retain(|&port| ports[port].has_axes_of_pictures());

        // A port for a table, such as [batch, 1, rows, 6], can look like one for grey pictures. So
        // those are left to the tables, unless there are more than the tables can take.
        let is_not_for_colour = |&&port: &&usize| !ports[port].can_take_colour();
        let other_count = self.free_ports().iter().filter(is_not_for_colour).count();
        let tables_suffice = other_count <= self.unbound_tensors().len();
        let colour_ports = self.free_colour_ports();
        let has_any_for_colour = !colour_ports.is_empty() || !self.picture_ports().is_empty();
        let has_one_each = chosen.len() == self.unbound_videos().len();
        let are_all_for_colour = chosen.iter().all(|&port| ports[port].can_take_colour());
        if has_any_for_colour && !(has_one_each && (are_all_for_colour || !tables_suffice)) {
            chosen = colour_ports;
        }

        for port in chosen {
            self.uses[port] = PortUse::Pictures(Vec::new());
        }
        if self.picture_ports().is_empty() {
            return Err(model_error(format!(
                "videos need an input of [batch, 3, height, width] or [batch, height, width, 3], \
                 or of one channel, but it takes {}",
                comma_separated(ports)
            )));
        }
        Ok(())
    }

    /// The free ports for colour pictures. One for a table, such as [batch, rows, 3], can look like
    /// one picture, but then has fewer axes than the port that is meant for them.
    fn free_colour_ports(&self) -> Vec<usize> {
        let mut able = self.free_ports();
        able.retain(|&port| self.ports[port].can_take_colour());
        let rivals = [able.clone(), self.picture_ports()].concat();
        let highest_rank = rivals.iter().map(|&port| self.ports[port].rank()).max();
        able.retain(|&port| Some(self.ports[port].rank()) == highest_rank);
        able
    }

    /// Once the caller has bound a video, those for which no port is left are not fed.
    fn bind_other_videos(&mut self, may_leave_out: bool) -> Result<()> {
        let mut videos = self.unbound_videos();
        let mut empty_ports = self.ports_where(|it| *it == PortUse::Pictures(Vec::new()));
        let picture_ports = self.picture_ports();

        if may_leave_out && empty_ports.is_empty() {
            log::debug!("the videos {videos:?} are bound to none of the model's inputs");
        } else if let [port] = picture_ports[..] {
            for video in videos {
                self.bind(video, port, "since that takes all pictures");
            }
        } else if videos.len() == empty_ports.len() {
            // Depth goes to the ports of one channel, and the rest in order.
            videos.sort_by_key(|&video| self.feeds[video].pixels.is_depth());
            empty_ports.sort_by_key(|&port| !self.ports[port].can_take_colour());
            if empty_ports
                .iter()
                .all(|&it| self.ports[it].can_take_colour())
            {
                videos.sort();
            }
            for (video, port) in videos.into_iter().zip(empty_ports) {
                self.bind(video, port, "in order");
            }
        } else {
            return Err(self.count_mismatch());
        }

        let is_shared = |it: &PortUse| matches!(it, PortUse::Pictures(videos) if videos.len() > 1);
        if picture_ports.len() > 1 && self.uses.iter().any(is_shared) {
            return Err(self.count_mismatch());
        }
        Ok(())
    }

    fn count_mismatch(&self) -> Error {
        let error = model_error(format!(
            "it takes {} pictures, as {}, but the videos are {}",
            self.picture_ports().len(),
            comma_separated(self.ports),
            self.videos().count()
        ));
        error.with_cure(
            "name one for each, choose them with {}, or give an input that is no picture with {}",
            &[Setting::Bindings, Setting::FeedBack],
        )
    }

    fn bind_last_tensor(&mut self) {
        let spare_feeds = self.unbound_tensors();
        if let (&[port], &[feed]) = (self.free_ports().as_slice(), spare_feeds.as_slice()) {
            self.bind(feed, port, "because only those two are left");
        } else if !spare_feeds.is_empty() {
            log::debug!("inputs {spare_feeds:?} are bound to none of the model's");
        }

        // It was left free in case a table was meant for it.
        for port in self.free_ports() {
            if self.ports[port].name == TARGET_SIZES {
                self.uses[port] = PortUse::PictureSize;
            }
        }
    }
}
