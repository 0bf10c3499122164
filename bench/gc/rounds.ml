(* 100 fibers take turns, n in all. Each suspends in a function that it calls through a reference. *)
type _ Effect.t += Yield : unit Effect.t

let pause = Sys.opaque_identity (ref (fun () -> Effect.perform Yield))

let start () : (unit, Obj.t) Effect.Deep.continuation =
  Obj.obj (match while true do !pause () done with _ -> assert false | effect Yield, k -> Obj.repr k)

let () =
  let n = int_of_string Sys.argv.(1) and count = ref 0 in
  let queue = Array.init 100 (fun _ -> start ()) in
  while !count < n do
    let i = !count mod 100 in
    queue.(i) <- Obj.obj (Effect.Deep.continue queue.(i) ());
    incr count
  done;
  Printf.printf "%d\n" !count
