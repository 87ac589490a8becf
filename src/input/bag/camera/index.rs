//! The times of a topic's pictures, found without decoding them.

use std::sync::Arc;

use crate::Result;
use crate::input::bag::cursor::{Address, Cursor};
use crate::input::bag::topic::Topic;
use crate::input::index::{StampIndex, Stamps, Totals};

/// Every picture's stamp and address, in order.
pub(super) type Listing = Arc<[(i64, Address)]>;

pub(super) fn list(topic: &Arc<Topic>) -> Result<Listing> {
    let mut cursor = Cursor::new(topic, topic.for_stamps());
    let mut listing = Vec::new();
    while let Some(next) = cursor.next()? {
        listing.push((next.stamp, next.address));
    }
    Ok(listing.into())
}

pub(super) struct PictureIndex {
    pub topic: Arc<Topic>,
    /// Without one, each question is answered by a seek.
    pub listing: Option<Listing>,
    pub first_stamp: i64,
    /// How long the last picture shows.
    pub interval: i64,
}

impl PictureIndex {
    /// The number and the stamp of the last picture at or before `stamp`.
    fn find(&self, stamp: i64) -> Result<Option<(u64, i64)>> {
        if let Some(listing) = &self.listing {
            let count = listing.partition_point(|&(other, _)| other <= stamp);
            let number = count.checked_sub(1);
            return Ok(number.map(|number| (number as u64, listing[number].0)));
        }
        let mut cursor = Cursor::at_stamp(&self.topic, self.topic.for_stamps(), stamp)?;
        let found = cursor.next()?.filter(|found| found.stamp <= stamp);
        Ok(found.map(|found| (found.number, found.stamp)))
    }
}

impl StampIndex for PictureIndex {
    fn stamps(&self) -> Result<Stamps> {
        let Some(listing) = self.listing.clone() else {
            return Ok(Cursor::new(&self.topic, self.topic.for_stamps()).stamps());
        };
        Ok(Box::new(
            (0..listing.len()).map(move |it| Ok(listing[it].0)),
        ))
    }

    fn at_or_before(&self, stamp: i64) -> Result<Option<i64>> {
        Ok(self.find(stamp)?.map(|(_, stamp)| stamp))
    }

    fn totals(&self) -> Result<Totals> {
        let (number, last_stamp) = self.find(i64::MAX)?.unwrap_or((0, self.first_stamp));
        Ok(Totals {
            frames: number + 1,
            last_stamp,
            end_stamp: last_stamp.saturating_add(self.interval),
        })
    }
}
