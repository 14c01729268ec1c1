//! One walk over a parsed template: noting what it reads and calls, and making it print as Go does.

use std::collections::BTreeSet;

use gotmpl::parse::{BranchNode, CommandNode, Expr, ListNode, Node, PipeNode, SmolStr};

use super::Path;
use super::sprig::{BOUNDED, PRINTED};

#[derive(Default)]
pub struct Survey {
    pub reads: BTreeSet<Path>,
    pub functions: BTreeSet<String>,
    /// The fields that it takes of anything but the variables themselves.
    pub members: BTreeSet<String>,
}

impl Survey {
    /// `is_top` tells whether the dot is the variables. Any other dot is part of what its `range` or `with` has read.
    pub fn prepare(&mut self, list: &mut ListNode, is_top: bool) {
        for node in &mut list.nodes {
            match node {
                Node::List(list) => self.prepare(list, is_top),
                Node::Action(action) => {
                    self.pipe(&action.pipe, is_top);
                    let (pipe, pos) = (&mut action.pipe, action.pos);
                    let last = if pipe.decl.is_empty() { PRINTED } else { BOUNDED };
                    pipe.commands.push(CommandNode { pos, args: vec![Expr::Identifier(pos, last.into())] });
                }
                Node::If(branch) => self.branch(branch, is_top, is_top),
                Node::Range(branch) | Node::With(branch) => self.branch(branch, is_top, false),
                Node::Template(call) => call.pipe.iter().for_each(|pipe| self.pipe(pipe, is_top)),
                Node::Define(definition) => self.prepare(&mut definition.body, false),
                Node::Text(_) | Node::Break(_) | Node::Continue(_) => {}
            }
        }
    }

    fn branch(&mut self, branch: &mut BranchNode, is_top: bool, is_top_within: bool) {
        self.pipe(&branch.pipe, is_top);
        self.prepare(&mut branch.body, is_top_within);
        branch.else_body.iter_mut().for_each(|body| self.prepare(body, is_top));
    }

    fn pipe(&mut self, pipe: &PipeNode, is_top: bool) {
        pipe.commands.iter().flat_map(|command| &command.args).for_each(|it| self.expression(it, is_top));
    }

    fn expression(&mut self, expression: &Expr, is_top: bool) {
        let path = |fields: &[SmolStr]| Path::from_iter(fields.iter().map(ToString::to_string));
        match expression {
            Expr::Dot(_) if is_top => _ = self.reads.insert(Path::new()),
            Expr::Field(_, fields) if is_top => _ = self.reads.insert(path(fields)),
            Expr::Variable(_, name, fields) if name == "$" => _ = self.reads.insert(path(fields)),
            Expr::Field(_, fields) | Expr::Variable(_, _, fields) => self.members.extend(path(fields)),
            Expr::Identifier(_, name) => _ = self.functions.insert(name.to_string()),
            Expr::Pipe(_, pipe) => self.pipe(pipe, is_top),
            Expr::Chain(_, inner, fields) => {
                self.members.extend(path(fields));
                self.expression(inner, is_top);
            }
            _ => {}
        }
    }
}
