// The test refers to these lines by number.
@pragma('vm:prefer-inline')
int peek(List<int> cells, int i) {
  if (i > 0) throw StateError('no cell');
  return cells[i];
}

@pragma('vm:never-inline')
int corner(List<int> cells, int i) {
  return peek(cells, i) + 1;
}

Future<void> later(int i) async {
  await Future<void>.delayed(Duration.zero);
  print(corner([1], i));
}

Future<void> main(List<String> args) async {
  await later(args.length + 1);
}
