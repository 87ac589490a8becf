//! Which of a table's columns are a gyroscope's.

use crate::input::InputInfo;

/// Parts of names that tell of angular rates, the surest first. Names are compared in lower case,
/// with only their letters and digits.
const RATE_PARTS: &[&str] = &[
    "gyr",
    "angularvel",
    "angularrate",
    "angularspeed",
    "angvel",
    "rotationrate",
    "omega",
    "angular",
    "rads",
    "degs",
    "dps",
];

/// Whole names that do.
const RATE_NAMES: &[[&str; 3]] = &[
    ["gx", "gy", "gz"],
    ["wx", "wy", "wz"],
    ["wrssx", "wrssy", "wrssz"],
    ["rollrate", "pitchrate", "yawrate"],
    ["rollspeed", "pitchspeed", "yawspeed"],
];

/// Parts of the names of what comes with rates, or of other things that come in threes.
const OTHER_PARTS: &[&str] = &[
    "acc", "cov", "bias", "drift", "temp", "time", "stamp", "mag", "grav", "pos", "force", "euler",
    "orient", "latitude",
];

/// The places of a table's three angular rates, if its names show them or it has nothing else.
pub(crate) fn rate_columns(info: &InputInfo, were_chosen: bool) -> Option<[usize; 3]> {
    let table = info.table.as_ref().filter(|table| !table.has_ends)?;
    find(&table.columns, table.shape.iter().product(), were_chosen)
}

fn find(names: &[String], column_count: usize, were_chosen: bool) -> Option<[usize; 3]> {
    let plain = |name: &String| {
        name.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    let names: Vec<String> = names.iter().map(plain).collect();
    let is_other = |name: &String| OTHER_PARTS.iter().any(|part| name.contains(part));
    let is_accelerometer = names == ["ax", "ay", "az"];
    if column_count == 3 && (were_chosen || !(is_accelerometer || names.iter().any(is_other))) {
        return Some([0, 1, 2]);
    }

    let by_part = |part: &&str| {
        let is_rate = |&place: &usize| names[place].contains(part) && !is_other(&names[place]);
        let places: Vec<usize> = (0..names.len()).filter(is_rate).collect();
        // Of several gyroscopes, the first is taken.
        let first = places.first_chunk().copied();
        first.filter(|_| places.len().is_multiple_of(3))
    };
    let by_name = |wanted: &[&str; 3]| {
        let [x, y, z] = wanted.map(|wanted| names.iter().position(|name| name == wanted));
        Some([x?, y?, z?])
    };
    let named = RATE_NAMES.iter().find_map(by_name);
    named.or_else(|| RATE_PARTS.iter().find_map(by_part))
}

#[cfg(test)]
mod tests {
    #[test]
    fn rates_are_found_by_their_usual_names() {
        let ros = "angular_velocity_covariance.0,angular_velocity.x,angular_velocity.y,\
                   angular_velocity.z";
        let euroc = "w_RS_S_x [rad s^-1],w_RS_S_y [rad s^-1],w_RS_S_z [rad s^-1],a_RS_S_x [m s^-2]";
        for (header, expected) in [
            (ros, Some([1, 2, 3])),
            (euroc, Some([0, 1, 2])),
            ("ax,ay,az,gx,gy,gz", Some([3, 4, 5])),
            ("Gyro temp,Gyro X,Gyro Y,Gyro Z", Some([1, 2, 3])),
            ("x,y,z", Some([0, 1, 2])),
            ("accl.z,accl.x,accl.y", None),
            ("a,b,c,d", None),
        ] {
            let names = Vec::from_iter(header.split(',').map(str::to_owned));
            let found = super::find(&names, names.len(), false);
            assert_eq!(found, expected, "{header}");
        }
    }
}
