//! Dates as people type them.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

/// Forms such as 03/04/2027 are missing, because they mean different days in different countries.
const DATES: [&str; 7] =
    ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"];
const TIMES: [&str; 4] = [" %H:%M", " %H:%M:%S", "T%H:%M", "T%H:%M:%S"];
const OFFSETS: [&str; 3] = ["%:z", " %:z", " %z"];

/// Parses a date with an optional time, which is in UTC unless it has an offset. It is after 1969.
pub fn parse_date(text: &str, now: Timestamp) -> Option<Timestamp> {
    let text = text.to_ascii_uppercase().replace(',', " ");
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    let bare = ["UTC", "GMT", "Z"].iter().find_map(|zone| text.strip_suffix(zone));
    let bare = bare.unwrap_or(&text).trim_end();
    let with_times = || DATES.iter().flat_map(|date| TIMES.map(|time| format!("{date}{time}")));
    let in_utc = || {
        let mut forms = with_times().chain(["%Y%m%d%H%M%S".into()]);
        let time = forms.find_map(|form| DateTime::strptime(form, bare).ok());
        let day = || DATES.iter().find_map(|form| Date::strptime(form, bare).ok());
        Offset::UTC.to_timestamp(time.or_else(|| day().map(Into::into))?).ok()
    };
    let with_offset = || {
        let mut forms =
            with_times().flat_map(|form| OFFSETS.map(|offset| format!("{form}{offset}")));
        forms.find_map(|form| Timestamp::strptime(form, &text).ok())
    };
    let time = match bare {
        "NOW" | "TODAY" => now,
        "TOMORROW" => now.checked_add(SignedDuration::from_hours(24)).ok()?,
        _ => text.parse().ok().or_else(in_utc).or_else(with_offset)?,
    };
    // A year of two digits would be read as one of antiquity.
    Timestamp::from_second(time.as_second()).ok().filter(|time| time.as_second() >= 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unambiguous_form_is_read() {
        let now = "2027-02-28T09:00:00.5Z".parse().unwrap();
        let read = |text| parse_date(text, now).map(|time| time.to_string());
        for text in
            ["2027-03-01", "2027-3-1", "2027/03/01", "20270301", "1 March 2027", "mar 1, 2027"]
        {
            assert_eq!(read(text).as_deref(), Some("2027-03-01T00:00:00Z"), "{text}");
        }
        for text in [
            "2027-03-01 09:00",
            " 2027-03-01  9:00 utc",
            "2027-03-01T09:00:00Z",
            "2027-03-01T10:00+01:00",
            "2027-03-01 04:00 -0500",
            "1 Mar 2027 10:00 +01:00",
            "20270301090000",
            "Tomorrow",
        ] {
            assert_eq!(read(text).as_deref(), Some("2027-03-01T09:00:00Z"), "{text}");
        }
        for text in [
            "",
            "03/04/2027",
            "03/04/27",
            "1-3-27",
            "2027-02-30",
            "2027-03-01 09:00 CET",
            "2027-03",
            "202731",
            "1803891600",
            "soon",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
