//! Lays out a pack's blocks by the [`Schedule`], and carries masks and the values of phis along the edges.

use std::collections::HashMap;

use super::lanes::scalar_types;
use super::schedule::{Schedule, forward};
use super::{Parts, Widener};
use crate::analysis::Graph;
use crate::cpu::variable::Variable;
use crate::ir::{Block, Type, Value};

struct Control<'a, 'w, 'c> {
    widener: &'a mut Widener<'w, 'c>,
    graph: &'a Graph<'c>,
    schedule: Schedule,
    /// Where the pack comes to each block, and last where it returns.
    starts: Vec<Block<'c>>,
    /// The lanes that are bound for each block that does not inherit them.
    bound: Vec<Option<Variable<'c>>>,
    /// The lanes with which each block ran.
    masks: Vec<Value<'c>>,
    phis: HashMap<Value<'c>, Form<Variable<'c>>>,
}

/// What stands for a value in the pack's code.
struct Form<T> {
    scalar: Option<T>,
    proof: Option<T>,
    parts: Option<Vec<T>>,
}

pub fn lay_out<'c>(widener: &mut Widener<'_, 'c>, graph: &Graph<'c>) {
    let builder = widener.builder;
    let schedule = Schedule::of(graph, widener.uniformity);
    let starts: Vec<_> = (0..=graph.exit()).map(|_| builder.block().function().append_block()).collect();
    let bound = |block| (!schedule.inherits(block)).then(|| Variable::new(builder, widener.mask.ty()));
    let bound = (0..graph.exit()).map(bound).collect();
    let phis = graph.blocks.iter().flat_map(|block| block.phis()).map(|phi| (phi, variables(widener, phi))).collect();
    builder.jump(starts[0]);
    builder.move_to_end(starts[graph.exit()]);
    builder.ret_void();

    let mut anchored = vec![Vec::new(); graph.exit()];
    (1..graph.exit()).for_each(|block| anchored[graph.anchors[block]].push(block));
    let masks = vec![widener.mask; graph.exit()];
    let mut control = Control { widener, graph, schedule, starts, bound, masks, phis };
    for (block, anchored) in anchored.into_iter().enumerate() {
        control.enter(block);
        anchored.into_iter().for_each(|later| control.clear(later));
        for instruction in graph.blocks[block].instructions().into_iter().skip(graph.blocks[block].phis().len()) {
            if instruction.is_terminator() {
                control.leave(block, instruction)
            } else {
                control.widener.widen(instruction)
            }
        }
    }
}

fn variables<'c>(widener: &Widener<'_, 'c>, phi: Value<'c>) -> Form<Variable<'c>> {
    let new = |ty: Type<'c>| Variable::new(widener.builder, ty);
    let has_parts = widener.uniformity.varies(phi) && !widener.is_exact(phi);
    let has_stride = widener.strides.rule(phi).is_some();
    Form {
        scalar: (!has_parts || has_stride).then(|| new(phi.ty())),
        proof: (has_parts && has_stride).then(|| new(phi.context().int(1))),
        parts: has_parts.then(|| scalar_types(phi.ty()).into_iter().map(|ty| new(widener.lanes.of(ty))).collect()),
    }
}

/// Says how often a branch goes each way.
pub fn weigh(branch: Value, weights: [u32; 2]) {
    let context = branch.context();
    let node = context.node(&[context.string("branch_weights"), context.i32(weights[0]), context.i32(weights[1])]);
    branch.set_metadata("prof", Some(node));
}

fn weights(branch: Value) -> Option<[u32; 2]> {
    let numbers = branch.metadata("prof")?.node_operands().into_iter().filter_map(Value::as_u64);
    numbers.map(|weight| weight as u32).collect::<Vec<_>>().try_into().ok()
}

impl<'c> Control<'_, '_, 'c> {
    fn enter(&mut self, block: usize) {
        let builder = self.widener.builder;
        builder.move_to_end(self.starts[block]);
        let mask = self.bound[block].map_or(self.masks[self.graph.anchors[block]], |bound| bound.get(builder));
        (self.masks[block], self.widener.mask) = (mask, mask);
        if self.schedule.is_guarded(block) {
            let body = builder.block().function().append_block();
            let past = self.schedule.next(block, &[]).expect("lanes wait elsewhere");
            let guard = builder.branch(self.widener.lanes.any(mask), body, self.starts[past]);
            // A block that few work-items reach is reached by few packs.
            if let [from] = self.graph.blocks[block].predecessors()[..]
                && let Some([first, second]) = weights(from.terminator())
            {
                let [own, other] =
                    if from.successors()[0] == self.graph.blocks[block] { [first, second] } else { [second, first] };
                weigh(guard, [own, other]);
            }
            builder.move_to_end(body);
        }
        for phi in self.graph.blocks[block].phis() {
            let Form { scalar, proof, parts } = &self.phis[&phi];
            self.widener.scalars.extend(scalar.map(|scalar| (phi, scalar.get(builder))));
            self.widener.proofs.extend(proof.map(|proof| (phi, proof.get(builder))));
            self.widener
                .vectors
                .extend(parts.as_ref().map(|parts| (phi, parts.iter().map(|part| part.get(builder)).collect())));
        }
    }

    /// Forgets what the last turn of a loop left for a block, before any lane can be bound for it in this one.
    fn clear(&self, block: usize) {
        let builder = self.widener.builder;
        self.bound[block].inspect(|bound| bound.set(builder, bound.ty().zero()));
        for phi in self.graph.blocks[block].phis() {
            let Form { scalar, proof, parts } = &self.phis[&phi];
            for variable in scalar.iter().chain(proof).chain(parts.iter().flatten()) {
                variable.set(builder, variable.ty().poison());
            }
        }
    }

    /// Sends the lanes of `mask` along an edge.
    fn send(&mut self, from: usize, to: usize, mask: Value<'c>) {
        if to == self.graph.exit() {
            return;
        }
        let builder = self.widener.builder;
        if let Some(bound) = self.bound[to] {
            bound.set(builder, if self.graph.is_header(to) { mask } else { builder.or(bound.get(builder), mask) });
        }
        for phi in self.graph.blocks[to].phis() {
            let incoming = phi.incoming().into_iter().find(|&(_, block)| block == self.graph.blocks[from]);
            let (value, _) = incoming.expect("a phi has every edge");
            let Form { scalar, proof, parts } = &self.phis[&phi];
            scalar.inspect(|scalar| scalar.set(builder, self.widener.scalar(value)));
            proof.inspect(|proof| proof.set(builder, self.widener.proof(value)));
            let Some(variables) = parts else { continue };
            let interleaves = self.widener.interleaved.contains(&phi);
            let parts: Parts = self.widener.in_order(interleaves, |widener| widener.parts(value));
            for (index, (variable, mut part)) in (0..).zip(variables.iter().zip(parts)) {
                if self.widener.uniformity.is_join(to) {
                    let mask =
                        if interleaves { self.widener.spread_mask(mask, index, variables.len() as u32) } else { mask };
                    part = builder.select(mask, part, variable.get(builder));
                }
                variable.set(builder, part);
            }
        }
    }

    fn go(&self, block: usize, targets: &[usize]) {
        match self.schedule.next(block, targets) {
            Some(next) => self.widener.builder.jump(self.starts[next]),
            None => self.widener.builder.unreachable(),
        };
    }

    fn leave(&mut self, block: usize, terminator: Value<'c>) {
        let (builder, lanes, mask) = (self.widener.builder, self.widener.lanes, self.widener.mask);
        let successors = &self.graph.successors[block];
        let Some(condition) = terminator.condition() else {
            successors.iter().for_each(|&next| self.send(block, next, mask));
            return self.go(block, successors);
        };
        if !self.widener.uniformity.varies(terminator) {
            let edges = [(); 2].map(|()| builder.block().function().append_block());
            builder
                .branch(self.widener.scalar(condition), edges[0], edges[1])
                .set_metadata("prof", terminator.metadata("prof"));
            for (edge, &next) in edges.into_iter().zip(successors) {
                builder.move_to_end(edge);
                self.send(block, next, mask);
                self.go(block, &[next]);
            }
            return;
        }
        let condition = self.widener.vector(condition);
        let masks = [condition, builder.not(condition)].map(|condition| lanes.narrow(mask, condition));
        successors.iter().zip(masks).for_each(|(&next, mask)| self.send(block, next, mask));
        if let Some(back) = successors.iter().position(|&next| next <= block) {
            let done = builder.block().function().append_block();
            builder.branch(lanes.any(masks[back]), self.starts[successors[back]], done);
            builder.move_to_end(done);
        }
        self.go(block, &forward(block, successors));
    }
}
