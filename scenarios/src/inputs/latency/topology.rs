//! GraphML topologies, where a round trip follows the shortest path of cables.

use std::collections::VecDeque;
use std::sync::OnceLock;

use petgraph::graph::{NodeIndex, UnGraph};
use roxmltree::{Document, Node, ParsingOptions};
use rustc_hash::FxHashMap;

use super::LOCAL_ROUND_TRIP_MS;
use super::coordinates::{EAST, NORTH, Position, fibre_round_trip_ms, off_the_globe};
use super::regions::Regions;
use crate::inputs::table::parse_quantity;
use crate::inputs::{InputError, Source, suggest};

const MAX_NODES: usize = 10_000;
/// This bounds their nesting too.
const MAX_XML_NODES: u32 = 2_000_000;

#[derive(Debug)]
pub(super) struct Topology {
    /// A node has the file's position, if any; an edge has its round trip in milliseconds.
    graph: UnGraph<Option<Position>, f64>,
    round_trips_from: Vec<OnceLock<Vec<f64>>>,
}

impl Topology {
    pub(super) fn read(source: &Source, regions: &mut Regions) -> Result<Self, InputError> {
        let document = parse_xml(source)?;
        let elements = |tag| document.descendants().filter(move |node| node.has_tag_name(tag));
        let error = |node: Node, message: String| source.error(node.range(), message);
        let key = |names: &[&str]| {
            let named = |key: &Node| {
                let name = key.attribute("attr.name").unwrap_or_default();
                matches!(key.attribute("for"), None | Some("node" | "all"))
                    && names.iter().any(|known| known.eq_ignore_ascii_case(name))
            };
            elements("key").find(named)?.attribute("id")
        };
        let label_key = key(&["label"]).or_else(|| key(&["name"]));
        let latitude_key = key(&["latitude", "lat"]);
        let longitude_key = key(&["longitude", "lon", "long", "lng"]);

        let mut graph = UnGraph::default();
        let mut by_id = FxHashMap::default();
        let mut labels = Vec::new();
        for node in elements("node") {
            if labels.len() == MAX_NODES {
                return Err(error(node, format!("this node is past the limit of {MAX_NODES}")));
            }
            let degrees = |key, units| {
                let read = |text| parse_quantity(text, units).map_err(|e| error(node, e.message));
                datum(node, key).map(read).transpose()
            };
            let position = degrees(latitude_key, NORTH)?.zip(degrees(longitude_key, EAST)?);
            if let Some(message) = position.and_then(off_the_globe) {
                return Err(error(node, message));
            }
            let id =
                node.attribute("id").ok_or_else(|| error(node, "this node has no `id`".into()))?;
            if by_id.insert(id, graph.add_node(position)).is_some() {
                return Err(error(node, format!("the node id `{id}` appears twice")));
            }
            labels.push((id, datum(node, label_key).unwrap_or(id)));
        }
        if graph.node_weights().all(Option::is_none) {
            return Err(error(document.root_element(), "no node has coordinates".into())
                .hint("a topology is GraphML whose nodes have a `Latitude` and a `Longitude`"));
        }
        for edge in elements("edge") {
            let end = |attribute| {
                let id = edge.attribute(attribute).unwrap_or_default();
                by_id.get(id).copied().ok_or_else(|| {
                    error(edge, format!("this edge's {attribute} `{id}` is not a node id"))
                        .hint(suggest(id, labels.iter().map(|&(id, _)| id)))
                })
            };
            graph.add_edge(end("source")?, end("target")?, 0.0);
        }
        name_nodes(&labels, regions);
        measure_edges(&mut graph);
        Ok(Self { round_trips_from: vec![OnceLock::new(); graph.node_count()], graph })
    }

    pub(super) fn is_located(&self, node: usize) -> bool {
        self.graph[NodeIndex::new(node)].is_some()
    }

    /// The round trip along the shortest path, if there is a path.
    pub(super) fn round_trip_ms(&self, from: usize, to: usize) -> Option<f64> {
        let round_trips = self.round_trips_from[from].get_or_init(|| {
            let start = NodeIndex::new(from);
            let reached = petgraph::algo::dijkstra(&self.graph, start, None, |edge| *edge.weight());
            let to_node = |node| reached.get(&node).copied().unwrap_or(f64::INFINITY);
            self.graph.node_indices().map(to_node).collect()
        });
        Some(round_trips[to].max(LOCAL_ROUND_TRIP_MS)).filter(|ms| ms.is_finite())
    }
}

fn parse_xml(source: &Source) -> Result<Document<'_>, InputError> {
    let options = ParsingOptions { nodes_limit: MAX_XML_NODES, ..ParsingOptions::default() };
    Document::parse_with_options(&source.text, options).map_err(|error| {
        if error == roxmltree::Error::NodesLimitReached {
            let message = format!("the file is past the limit of {MAX_XML_NODES} tags and texts");
            return source.error(0..0, message);
        }
        let at = source.offset(error.pos().row as usize, error.pos().col as usize);
        source.error(at..at, format!("this is not well-formed XML: {error}"))
    })
}

fn datum<'a>(node: Node<'a, '_>, key: Option<&str>) -> Option<&'a str> {
    let key = key?;
    let data = node.children().find(|child| child.attribute("key") == Some(key))?;
    data.text().map(str::trim).filter(|text| !text.is_empty())
}

/// Calls each node by its label, or `label#id` where labels repeat.
fn name_nodes(labels: &[(&str, &str)], regions: &mut Regions) {
    let mut uses = FxHashMap::<&str, usize>::default();
    for &(_, label) in labels {
        *uses.entry(label).or_default() += 1;
    }
    for &(id, label) in labels {
        let full = format!("{label}#{id}");
        let name = if uses[label] == 1 { label } else { &full };
        regions.add(name.to_owned(), &[label, &full, &format!("#{id}")]);
    }
}

/// Gives each edge its round trip. Paths may cross a node without coordinates, which is put
/// amid its neighbours.
fn measure_edges(graph: &mut UnGraph<Option<Position>, f64>) {
    let mut positions: Vec<_> = graph.node_weights().copied().collect();
    let mut frontier: VecDeque<_> =
        graph.node_indices().filter(|&at| graph[at].is_some()).collect();
    while let Some(node) = frontier.pop_front() {
        for next in graph.neighbors(node) {
            if positions[next.index()].is_none() {
                let around = graph.neighbors(next).filter_map(|near| positions[near.index()]);
                positions[next.index()] = Some(centre(around));
                frontier.push_back(next);
            }
        }
    }
    for edge in graph.edge_indices() {
        let (a, b) = graph.edge_endpoints(edge).expect("the edge is the graph's own");
        let ends = positions[a.index()].zip(positions[b.index()]);
        graph[edge] = ends.map_or(f64::INFINITY, |(a, b)| fibre_round_trip_ms(a, b));
    }
}

/// The mean of points as vectors, which is right across the date line too.
fn centre(points: impl Iterator<Item = Position>) -> Position {
    let (x, y, z) = points.fold((0.0, 0.0, 0.0), |(x, y, z), (latitude, longitude)| {
        let (up, across) = libm::sincos(latitude.to_radians());
        let (east, front) = libm::sincos(longitude.to_radians());
        (x + across * front, y + across * east, z + up)
    });
    (libm::atan2(z, libm::hypot(x, y)).to_degrees(), libm::atan2(y, x).to_degrees())
}
