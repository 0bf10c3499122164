/// A parser gives a value and the index after it, or null.
typedef Parser<T> = (T, int)? Function(int at);

/// An expression has been compiled to a closure over its variables.
typedef Expression = int Function(Scope);

class Scope {
  final String name;
  final int value;
  final Scope? outer;
  Scope(this.name, this.value, this.outer);
  int operator [](String wanted) => wanted == name ? value : outer![wanted];
}

extension Combinators<T> on Parser<T> {
  Parser<U> map<U>(U Function(T) f) => (at) => switch (this(at)) {
    (var v, var end) => (f(v), end),
    null => null,
  };
  Parser<U> then<U>(Parser<U> Function(T) f) => (at) => switch (this(at)) {
    (var v, var end) => f(v)(end),
    null => null,
  };
  Parser<T> or(Parser<T> other) => (at) => this(at) ?? other(at);
}

class Grammar {
  final List<String> tokens;
  Grammar(this.tokens);

  Parser<String> where(bool Function(String) test) => (at) => at < tokens.length && test(tokens[at]) ? (tokens[at], at + 1) : null;
  Parser<String> word(String text) => where((token) => token == text);

  Parser<Expression> chain(Parser<Expression> operand, Map<String, int Function(int, int)> operators) {
    Parser<Expression> rest(Expression left) => where(operators.containsKey)
        .then((name) => operand.then((right) {
          final apply = operators[name]!;
          return rest((scope) => apply(left(scope), right(scope)) & 0xffffff);
        }))
        .or((at) => (left, at));
    return operand.then(rest);
  }

  (Expression, int)? expression(int at) => sum(at);
  late final sum = chain(product, {'+': (a, b) => a + b, '-': (a, b) => a - b});
  late final product = chain(atom, {'*': (a, b) => a * b, '^': (a, b) => a ^ b});
  late final name = where(names.contains);
  late final Parser<Expression> atom = name
      .map<Expression>((text) => (scope) => scope[text])
      .or(word('(').then((_) => expression).then((inner) => word(')').map((_) => inner)))
      .or(word('let').then((_) => name).then((text) => atom.then((value) => word('in').then((_) => atom).map<Expression>(
          (body) => (scope) => body(Scope(text, value(scope), scope))))))
      .or(where(digits.contains).map<Expression>((text) {
        final n = digits.indexOf(text);
        return (_) => n;
      }));
}

const names = ['width', 'height', 'depth', 'mass'];
const digits = ['0', '1', '2', '3', '4', '5', '6', '7', '8', '9'];

var seed = 1;
T any<T>(List<T> list) => list[((seed = (seed * 1103515245 + 12345) & 0x7fffffff) >> 8) % list.length];

Iterable<String> source(int depth) sync* {
  switch (depth == 0 ? 0 : any(const [0, 1, 2, 2, 2, 2])) {
    case 0:
      yield any(any(const [names, digits]));
    case 1:
      yield* ['let', any(names), ...source(depth - 1), 'in', ...source(depth - 1)];
    default:
      yield '(';
      yield* source(depth - 1);
      yield any(const ['+', '-', '*', '^']);
      yield* source(depth - 1);
      yield ')';
  }
}

/// Writes formulas, splits them into words, parses those with combinators, runs the closures that result, and prints a checksum.
void main() {
  var sum = 0;
  for (var i = 0; i < 1200; i++) {
    final (run, _) = Grammar(source(7).join(' ').split(' ')).expression(0)!;
    for (var n = 0; n < 20; n++) {
      sum += run(names.fold<Scope?>(null, (outer, name) => Scope(name, name.length + n, outer))!);
    }
  }
  print(sum);
}
