//! Charts, drawn as SVG.

use minijinja::HtmlEscape;
use plotters::coord::ranged1d::Ranged;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::axis::{Axis, Scale, Unit};
use crate::error::{RenderError, failed};

/// Small, so that labels stay legible when a phone scales the chart down.
const WIDTH: u32 = 460;
const HEIGHT: u32 = 290;
const FONT: (&str, u32) = ("sans-serif", 15);
const INK: RGBColor = RGBColor(0x44, 0x4b, 0x55);
const GRID: RGBColor = RGBColor(0xe6, 0xe9, 0xed);

/// The first is for today. The rest are Paul Tol's, which most colour-blind readers tell apart.
const COLOURS: [RGBColor; 15] = [
    RGBColor(0x22, 0x22, 0x22),
    RGBColor(0x00, 0x77, 0xbb),
    RGBColor(0xee, 0x77, 0x33),
    RGBColor(0x00, 0x99, 0x88),
    RGBColor(0xee, 0x33, 0x77),
    RGBColor(0x33, 0xbb, 0xee),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0xcc, 0x33, 0x11),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0xaa, 0x44, 0x99),
    RGBColor(0x99, 0x99, 0x99),
    RGBColor(0x11, 0x77, 0x33),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0xdd, 0xcc, 0x77),
    RGBColor(0xcc, 0x66, 0x77),
];

/// A chart of one or more series.
#[derive(Default)]
pub struct Chart {
    /// The caption.
    pub title: String,
    /// The label, scale and unit of the horizontal axis.
    pub x: (String, Scale, Unit),
    /// The label, scale and unit of the vertical axis.
    pub y: (String, Scale, Unit),
    /// What is drawn. The first series lies on top.
    pub series: Vec<Series>,
    /// Labelled vertical lines, such as limits.
    pub limits: Vec<(f64, String)>,
}

/// Points that are drawn alike.
pub struct Series {
    /// Its name in the legend. A series without a name is left out of the legend.
    pub name: String,
    /// The same thing has the same colour in every chart. Colour 0 is for today.
    pub colour: usize,
    /// How the points are drawn.
    pub mark: Mark,
    /// The x and y of each point.
    pub points: Vec<(f64, f64)>,
}

/// How a series is drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// A line through the points.
    Line,
    /// A cumulative distribution: up from zero at each point, then level.
    Steps,
    /// From zero to each point, in rows that all series share.
    Bars,
    /// A dot at each point.
    Dots,
    /// A rectangle between each two points. Its colour is one of [`SHADES`] greys, the lightest first.
    Tiles,
}

/// How many greys there are for tiles.
pub const SHADES: usize = 5;

impl Series {
    /// One bar in each row, except where the value is unknown.
    pub fn bars(name: &str, colour: usize, values: impl IntoIterator<Item = Option<f64>>) -> Self {
        let points =
            values.into_iter().zip(0..).filter_map(|(value, row)| Some((value?, row.into())));
        Self { name: name.into(), colour, mark: Mark::Bars, points: points.collect() }
    }

    fn rgb(&self) -> RGBColor {
        if self.mark == Mark::Tiles {
            let grey = 250 - 18 * self.colour.min(SHADES) as u8;
            return RGBColor(grey, grey, grey);
        }
        COLOURS[if self.colour == 0 { 0 } else { (self.colour - 1) % (COLOURS.len() - 1) + 1 }]
    }

    pub(super) fn css_colour(&self) -> String {
        let RGBColor(red, green, blue) = self.rgb();
        format!("#{red:02x}{green:02x}{blue:02x}")
    }

    /// The corners of the line, without those that fall on one pixel.
    fn path(&self, x: &Axis, y: &Axis) -> Vec<(f64, f64)> {
        let mut path = self.points.clone();
        if self.mark == Mark::Steps {
            let before = [0.0].into_iter().chain(self.points.iter().map(|point| point.1));
            path = self
                .points
                .iter()
                .zip(before)
                .flat_map(|(&(x, y), before)| [(x, before), (x, y)])
                .collect();
            path.extend(self.points.last().map(|last| (x.range().end, last.1)));
        }
        path.dedup_by_key(|point| {
            (x.map(&point.0, (0, WIDTH as i32)), y.map(&point.1, (0, HEIGHT as i32)))
        });
        path
    }
}

impl Chart {
    /// Horizontal bars, in rows with these names.
    pub fn bars(
        title: impl Into<String>,
        x: (&str, Scale, Unit),
        rows: impl IntoIterator<Item = impl Into<String>>,
        series: impl IntoIterator<Item = Series>,
    ) -> Self {
        Self {
            title: title.into(),
            x: (x.0.into(), x.1, x.2),
            y: (
                String::new(),
                Scale::Names(rows.into_iter().map(Into::into).collect()),
                Unit::Plain,
            ),
            series: series.into_iter().collect(),
            limits: Vec::new(),
        }
    }

    /// With `has_choice`, each series is in a group that has its name, so that a page can hide it.
    pub(super) fn svg(&self, has_choice: bool) -> Result<String, RenderError> {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let limits = self.limits.iter().map(|limit| limit.0);
        let x = Axis::new(self.x.1.clone(), self.x.2, points().map(|point| point.0).chain(limits));
        let y = Axis::new(self.y.1.clone(), self.y.2, points().map(|point| point.1));
        let height = match &self.y.1 {
            Scale::Names(names) => 70 + (9 * self.series.len() as u32).max(26) * names.len() as u32,
            _ => HEIGHT,
        };
        let y_labels =
            (y.label_width() as u32 * 8 + if self.y.0.is_empty() { 12 } else { 36 }).min(WIDTH / 2);
        let frame = Frame { x, y, height, y_labels };

        // Inside HTML the namespace is implied, and the page then names no URL at all.
        let mut svg =
            format!("<svg width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\">");
        svg += &frame.layer(|plot| self.draw_axes(plot))?;
        // Today is drawn last, to stay visible where a plan changes nothing.
        for (index, series) in self.series.iter().enumerate().rev() {
            let layer = frame.layer(|plot| self.draw_series(plot, index, &frame))?;
            // A series without a name, such as a fitted line, goes with the one of its colour.
            let mut alike = self.series.iter().filter(|it| it.rgb() == series.rgb());
            let owner = if series.name.is_empty() {
                alike.find(|it| !it.name.is_empty())
            } else {
                Some(series)
            };
            svg += &match owner.filter(|_| has_choice) {
                Some(it) => format!("<g data-series=\"{}\">{layer}</g>", HtmlEscape(&it.name)),
                None => layer,
            };
        }
        Ok(svg + &frame.layer(|plot| self.draw_limits(plot, &frame))? + "</svg>")
    }

    fn draw_axes(&self, plot: &mut Plot<'_, '_>) -> Drawn {
        let font = FONT.into_font().color(&INK);
        let mut mesh = plot.configure_mesh();
        mesh.bold_line_style(GRID)
            .axis_style(INK)
            .label_style(font.clone())
            .axis_desc_style(font.clone());
        Ok(mesh.x_desc(&self.x.0).y_desc(&self.y.0).draw()?)
    }

    fn draw_series(&self, plot: &mut Plot<'_, '_>, index: usize, frame: &Frame) -> Drawn {
        let series = &self.series[index];
        let (colour, path) = (series.rgb(), series.path(&frame.x, &frame.y));
        if series.mark == Mark::Bars {
            let thickness = 0.8 / self.series.len() as f64;
            let top = |row: f64| row - 0.4 + thickness * index as f64;
            let bar = |&(value, row): &(f64, f64)| [(0.0, top(row)), (value, top(row) + thickness)];
            let bars = series.points.iter().filter(|point| point.0 > 0.0).map(bar);
            plot.draw_series(bars.map(|corners| Rectangle::new(corners, colour.filled())))?;
        } else if series.mark == Mark::Tiles {
            let tiles = series.points.as_chunks::<2>().0.iter().filter(|[a, b]| a.1 < b.1);
            plot.draw_series(tiles.map(|&corners| Rectangle::new(corners, colour.filled())))?;
        } else if series.mark == Mark::Dots || path.len() == 1 {
            let dot = |point| Circle::new(point, 3, colour.mix(0.6).filled());
            plot.draw_series(path.into_iter().map(dot))?;
        } else {
            plot.draw_series(LineSeries::new(path, colour.stroke_width(2)))?;
        }
        Ok(())
    }

    fn draw_limits(&self, plot: &mut Plot<'_, '_>, frame: &Frame) -> Drawn {
        let (bottom, top) = (frame.y.range().start, frame.y.range().end);
        let pixel = |value: &f64| frame.x.map(value, (0, (WIDTH - frame.y_labels) as i32));
        for (at, label) in &self.limits {
            plot.draw_series(DashedLineSeries::new([(*at, bottom), (*at, top)], 4, 4, INK.into()))?;
            // Labels that are close together are aligned away from each other.
            let neighbour = self
                .limits
                .iter()
                .map(|other| pixel(&other.0) - pixel(at))
                .find(|d| (1..36).contains(&d.abs()));
            let (side, nudge) = match neighbour {
                Some(1..) => (HPos::Right, 2),
                Some(_) => (HPos::Left, -2),
                None => (HPos::Center, 0),
            };
            let style = (FONT.0, 12).into_font().color(&INK).pos(Pos::new(side, VPos::Bottom));
            plot.draw_series([
                EmptyElement::at((*at, top)) + Text::new(label.clone(), (nudge, -4), style)
            ])?;
        }
        Ok(())
    }
}

type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
type Drawn = Result<(), Box<dyn std::error::Error>>;

/// The axes and the size that all layers of one chart share.
struct Frame {
    x: Axis,
    y: Axis,
    height: u32,
    /// The width of the labels on the left.
    y_labels: u32,
}

impl Frame {
    /// The elements that `draw` makes. The chart library has no groups, so each layer is drawn as
    /// an image of its own, and taken out of its `svg` element.
    fn layer(&self, draw: impl FnOnce(&mut Plot<'_, '_>) -> Drawn) -> Result<String, RenderError> {
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (WIDTH, self.height)).into_drawing_area();
            let mut plot = ChartBuilder::on(&area)
                .margin_top(22)
                .margin_left(4)
                .margin_right(20)
                .x_label_area_size(42)
                .y_label_area_size(self.y_labels)
                .build_cartesian_2d(self.x.clone(), self.y.clone())
                .map_err(failed)?;
            draw(&mut plot).map_err(failed)?;
            area.present().map_err(failed)?;
        }
        let elements = svg.split_once('>').and_then(|it| it.1.trim_end().strip_suffix("</svg>"));
        elements.map(String::from).ok_or_else(|| failed("a chart is not SVG"))
    }
}
