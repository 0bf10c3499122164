import { log, Store } from 'example:plugin/host@1.2.0';

function area(shape) {
  switch (shape.tag) {
    case 'dot': return 0;
    case 'circle': return 3 * shape.val[1] ** 2;
    case 'polygon': return Math.abs(shape.val.reduce((sum, p, i, all) => {
      const next = all[(i + 1) % all.length];
      return sum + p.x * next.y - next.x * p.y;
    }, 0)) / 2;
  }
  throw 'nothing has no area';
}

class Canvas {
  constructor(title) { this.title = title; this.list = []; }
  add(shape) { return this.list.push(shape); }
  shapes() { return this.list; }
  save() {
    const store = new Store('canvases');
    const size = store.put(this.title, new TextEncoder().encode(this.list.map(s => s.tag).join()));
    log('info', `saved ${size} bytes: ${new TextDecoder().decode(store.get(this.title))}`);
  }
  static merge(first, second) {
    const both = new Canvas(`${first.title}+${second.title}`);
    both.list = [...first.list, ...second.list];
    return both;
  }
}

export const shapes = {
  area,
  describe: (shape, style, label) => `${label ?? 'unnamed'}: ${style.bold ? 'bold ' : ''}${style.dashed ? 'dashed ' : ''}${shape.tag}`,
  Canvas,
};

export const greet = name => `Grüß dich, ${name} 👋`;
