@pragma('wasm:never-inline')
int withdraw(int balance, int amount) {
  if (amount > balance) {
    throw StateError('short by ${amount - balance}');
  }
  return balance - amount;
}

void main() {
  var balance = 10;
  for (var amount = 1; amount < 10; amount++) {
    balance = withdraw(balance, amount);
    print('${balance / 4} left');
  }
}
