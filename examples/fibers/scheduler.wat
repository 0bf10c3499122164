;; A round-robin scheduler: each $worker does some work and yields, until its turns are over.
(module
  (type $task (func))
  (type $k (cont $task))
  (type $start (func (param i32)))
  (type $start_k (cont $start))
  (tag $yield)
  (table $queue 0 (ref null $k))
  (global $done (mut i64) (i64.const 0))
  (elem declare func $worker)

  (func $work (local $i i32)
    (loop $more
      (global.set $done (i64.add (global.get $done) (i64.const 1)))
      (br_if $more (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 20)))))

  (func $worker (param $turns i32)
    (loop $turn
      (call $work)
      (suspend $yield)
      (br_if $turn (local.tee $turns (i32.sub (local.get $turns) (i32.const 1))))))

  ;; Gives every worker a turn, and returns how many are left.
  (func $round (result i32) (local $i i32) (local $left i32)
    (loop $each
      (table.set $queue (local.get $i)
        (block $after (result (ref null $k))
          (block $yielded (result (ref $k))
            (resume $k (on $yield $yielded) (table.get $queue (local.get $i)))
            (br $after (ref.null $k)))
          (local.set $left (i32.add (local.get $left) (i32.const 1)))))
      (br_if $each (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (table.size $queue))))
    (local.get $left))

  ;; Returns the units of work that were done: 20 for each turn of each worker.
  (func $schedule (export "schedule") (param $workers i32) (param $turns i32) (result i64)
    (loop $spawn
      (drop (table.grow $queue
        (cont.bind $start_k $k (local.get $turns) (cont.new $start_k (ref.func $worker)))
        (i32.const 1)))
      (br_if $spawn (local.tee $workers (i32.sub (local.get $workers) (i32.const 1)))))
    (loop $rounds (br_if $rounds (call $round)))
    (global.get $done)))
