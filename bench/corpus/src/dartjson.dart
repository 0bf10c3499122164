import 'dart:convert';

var seed = 1;
int next(int limit) => ((seed = (seed * 1103515245 + 12345) & 0x7fffffff) >> 8) % limit;

const words = ['amber', 'naïve', 'Straße', 'line\nbreak', '"quoted"', 'κόσμος', '日本語', 'tab\there', '🌍', 'plain text of some length'];

Object? value(int depth) => switch (next(depth == 0 ? 5 : 8)) {
  0 => next(1 << 22) - (1 << 21),
  1 || 2 => words[next(words.length)],
  3 => next(2) == 0,
  4 => null,
  5 => [for (var i = next(9); i > 0; i--) value(depth - 1)],
  _ => {for (var i = next(9); i > 0; i--) words[next(words.length)]: value(depth - 1)},
};

int weigh(Object? v) => switch (v) {
  int n => n & 0xff,
  String s => s.length,
  List<Object?> list => list.fold(1, (sum, item) => sum + weigh(item)),
  Map<String, Object?> map => map.entries.fold(2, (sum, e) => sum + e.key.length + weigh(e.value)),
  _ => 1,
};

/// Takes documents to UTF-8, to Base64 and back with the standard library's codecs, and prints two checksums.
void main() {
  final documents = [for (var i = 0; i < 400; i++) {'id': i, 'body': value(5)}];
  final codec = json.fuse(utf8);
  var bytes = 0, sum = 0;
  for (var round = 0; round < 100; round++) {
    for (final document in documents) {
      final encoded = base64.decode(base64.encode(codec.encode(document)));
      bytes += encoded.length;
      sum += weigh(codec.decode(encoded));
    }
  }
  print('$bytes $sum');
}
