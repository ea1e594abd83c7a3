//! Builds a graph one checked operation at a time.

use super::graph::{Activation, CHROMA_REACH, Conv, Graph, Node, Op, Shape, Shuffle, ValueId};

pub(crate) struct Builder {
    nodes: Vec<Node>,
    shapes: Vec<Shape>,
}

impl Builder {
    pub const INPUT: ValueId = 0;

    pub fn new(channels: u32) -> Result<Self, String> {
        if channels != 1 && channels != 3 {
            return Err(format!("its input has {channels} channels, not 1 (luma) or 3 (RGB)"));
        }
        Ok(Self { nodes: Vec::new(), shapes: vec![Shape { channels, scale: 1, margin: 0 }] })
    }

    fn push(&mut self, op: Op, operands: Vec<ValueId>, shape: Shape) -> Result<ValueId, String> {
        self.nodes.push(Node { op, operands });
        self.shapes.push(shape);
        Ok(self.nodes.len())
    }

    pub fn conv(&mut self, source: ValueId, conv: Conv) -> Result<ValueId, String> {
        let shape = self.shapes[source];
        if conv.inputs != shape.channels
            || conv.bias.len() != conv.outputs as usize
            || conv.size.is_multiple_of(2)
        {
            return Err("its weights do not fit its input".into());
        }
        let channels = conv.outputs;
        self.push(Op::Conv(conv), vec![source], Shape { channels, ..shape })
    }

    pub fn activate(&mut self, source: ValueId, activation: Activation) -> Result<ValueId, String> {
        match self.nodes.last_mut() {
            Some(Node { op: Op::Conv(conv), .. }) if source + 1 == self.shapes.len() => {
                conv.activation = activation;
                Ok(source)
            }
            _ => Err("an activation must follow a convolution".into()),
        }
    }

    pub fn shuffle(&mut self, source: ValueId, shuffle: Shuffle) -> Result<ValueId, String> {
        let Shape { channels, scale, .. } = self.shapes[source];
        let factor = shuffle.factor;
        if !(1..=16).contains(&factor) || channels % (factor * factor) != 0 {
            return Err(format!("{channels} channels cannot be shuffled by {factor}"));
        }
        let shape = Shape { channels: channels / (factor * factor), scale: scale * factor, margin: 0 };
        self.push(Op::Shuffle(shuffle), vec![source], shape)
    }

    pub fn finish(self, output: ValueId) -> Result<Graph, String> {
        let Self { nodes, mut shapes } = self;
        if output != nodes.len() || shapes[output].channels != shapes[0].channels {
            return Err("its output is not a picture like its input".into());
        }
        shapes[0].margin = CHROMA_REACH;
        for (index, node) in nodes.iter().enumerate().rev() {
            for (position, &operand) in node.operands.iter().enumerate() {
                let needed = node.op.margin_needed(position, shapes[index + 1].margin);
                shapes[operand].margin = shapes[operand].margin.max(needed);
            }
        }
        Ok(Graph { nodes, shapes })
    }
}
