import {
  type Binding,
  type Block,
  grouped,
  type Pattern,
  type Reference,
  type Stage,
  type Statement,
  type Term,
} from './ast.ts';

/** For each member of a recursive group, the members of that group which its block mentions. */
export type Dependencies = ReadonlyMap<Binding, ReadonlySet<Binding>>;

/** Links every use of a name to the binding that is in scope there. */
export function resolve(script: readonly Statement[]): Dependencies {
  const visible = new Map<string, Binding[]>();
  const declared: Binding[] = [];
  const dependencies = new Map<Binding, Set<Binding>>();
  /** For a member of a group that is being walked: where its mentions are being noted. */
  const groups = new Map<Binding, { mentions: Set<Binding> }>();

  function declare(binding: Binding): void {
    const shadowed = visible.get(binding.name);
    if (shadowed) shadowed.push(binding);
    else visible.set(binding.name, [binding]);
    declared.push(binding);
  }

  function link(reference: Reference): void {
    reference.binding = visible.get(reference.name)?.at(-1);
    if (reference.binding) groups.get(reference.binding)?.mentions.add(reference.binding);
  }

  function pattern(node: Pattern): void {
    if (node.kind === 'name') declare(node.binding);
    else if (node.kind === 'list') {
      node.items.forEach(pattern);
      if (node.rest) declare(node.rest);
    } else if (node.kind === 'map') {
      for (const field of node.fields) {
        term(field.fallback);
        pattern(field.pattern);
      }
    }
  }

  function block({ params, body }: Block): void {
    const outer = declared.length;
    params.forEach(pattern);
    statements(body);
    for (const { name } of declared.splice(outer)) visible.get(name)?.pop();
  }

  function term(node: Term | string | undefined): void {
    if (typeof node !== 'object') return;
    if (node.kind === 'block') block(node);
    else if (node.kind === 'variable') link(node);
    else for (const child of childrenOf(node)) term(child);
  }

  function stage(node: Stage): void {
    if (node.kind === 'return') term(node.term);
    else if (node.kind === 'if')
      [...node.arms.flatMap(({ condition, branch }) => [condition, branch]), node.otherwise].forEach(term);
    else {
      if (node.head.kind === 'bare') link(node.head);
      else if (node.head.kind === 'value') term(node.head.term);
      for (const arg of node.args) term(arg.term);
      for (const { target } of node.redirects) term(target);
    }
  }

  function statements(body: readonly Statement[]): void {
    for (const item of grouped(body)) {
      if (!Array.isArray(item)) {
        for (const arm of item.arms) arm.forEach(stage);
        if (item.pattern) pattern(item.pattern);
        continue;
      }
      const group = { mentions: new Set<Binding>() };
      for (const { binding } of item) {
        declare(binding);
        groups.set(binding, group);
      }
      for (const definition of item) {
        group.mentions = new Set();
        dependencies.set(definition.binding, group.mentions);
        block(definition.block);
      }
      for (const { binding } of item) groups.delete(binding);
    }
  }

  statements(script);
  return dependencies;
}

function childrenOf(node: Term): (Term | string | undefined)[] {
  switch (node.kind) {
    case 'string':
      return node.parts;
    case 'force':
      return [node.term];
    case 'list':
      return node.elements.map(({ term }) => term);
    case 'map':
      return node.entries.flatMap(({ key, term }) => [key, term]);
    case 'index':
      return [node.target, node.key];
    case 'unary':
      return [node.operand];
    case 'binary':
      return [node.left, node.right];
    default:
      return [];
  }
}

/** Tarjan's strongly connected components, each after those that it depends on. A group may be thousands long. */
export function components(members: readonly Binding[], dependencies: Dependencies): Binding[][] {
  const order = new Map<Binding, number>();
  const open: Binding[] = [];
  const found: Binding[][] = [];
  const enter = (binding: Binding) => {
    order.set(binding, open.push(binding) - 1);
    return { binding, low: open.length - 1, edges: (dependencies.get(binding) ?? new Set<Binding>()).values() };
  };
  for (const root of members) {
    const path = order.has(root) ? [] : [enter(root)];
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const { value: next } = top.edges.next();
      if (next && !order.has(next)) path.push(enter(next));
      else if (next) top.low = Math.min(top.low, order.get(next) as number);
      else {
        path.pop();
        const caller = path.at(-1);
        if (top.low === order.get(top.binding)) {
          found.push(open.splice(top.low));
          for (const closed of found.at(-1) ?? []) order.set(closed, Infinity);
        } else if (caller) caller.low = Math.min(caller.low, top.low);
      }
    }
  }
  return found;
}
