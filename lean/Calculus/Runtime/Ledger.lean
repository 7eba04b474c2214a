import Calculus.Core.Resources

/-!
A budget's ledger, as `calculus/budget/ledgers/` keeps it. Each operation is atomic, so any
interleaving of callers is some sequence of operations.
-/

namespace Calculus

/-- What one budget contains, newest first. -/
inductive Ledger where
  | empty
  | hold (key : Nat) (amounts : Vector) (rest : Ledger)
  | entry (spend : Vector) (rest : Ledger)
  | child (key : Nat) (limits : Vector) (isOpen : Bool) (inner rest : Ledger)

/-- A `path` is the keys of the children that lead down to a budget. -/
inductive Operation where
  | reserve (path : List Nat) (key : Nat) (amounts : Vector)
  | openChild (path : List Nat) (key : Nat) (limits : Vector)
  | settle (key : Nat) (spend : Vector)
  | close (key : Nat)

namespace Ledger

def spent (r : Resource) : Ledger → Nat
  | empty => 0
  | hold _ _ rest => rest.spent r
  | entry spend rest => spend.amount r + rest.spent r
  | child _ _ _ inner rest => inner.spent r + rest.spent r

/-- An open child holds what is left of its limits. Other resources pass through it. -/
def held (r : Resource) : Ledger → Nat
  | empty => 0
  | hold _ amounts rest => amounts.amount r + rest.held r
  | entry _ rest => rest.held r
  | child _ limits true inner rest =>
    max (inner.held r) (limits.amount r - inner.spent r) + rest.held r
  | child _ _ false inner rest => inner.held r + rest.held r

/-- A change is refused only if it raises what is held, and that passes a limit. -/
def hasRoom (limits : Vector) (before after : Ledger) : Bool :=
  limits.all fun (r, limit) => after.held r ≤ before.held r || before.spent r + after.held r ≤ limit

/-- Puts `item` in the budget at `path`, if each child on the way is open and has room. -/
def add (item : Ledger → Ledger) : List Nat → Ledger → Option Ledger
  | [], ledger => item ledger
  | _ :: _, empty => none
  | path@(_ :: _), hold key amounts rest => (add item path rest).map (hold key amounts)
  | path@(_ :: _), entry spend rest => (add item path rest).map (entry spend)
  | next :: path, child key limits isOpen inner rest =>
    if key = next then
      ((add item path inner).filter (isOpen && hasRoom limits inner ·)).map
        (child key limits isOpen · rest)
    else (add item (next :: path) rest).map (child key limits isOpen inner)

/-- Never refused, and no limit is looked at. -/
def settle (wanted : Nat) (spend : Vector) : Ledger → Ledger
  | empty => empty
  | hold key amounts rest =>
    if key = wanted then entry spend rest else hold key amounts (rest.settle wanted spend)
  | entry other rest => entry other (rest.settle wanted spend)
  | child key limits isOpen inner rest =>
    child key limits isOpen (inner.settle wanted spend) (rest.settle wanted spend)

def close (wanted : Nat) : Ledger → Ledger
  | empty => empty
  | hold key amounts rest => hold key amounts (rest.close wanted)
  | entry spend rest => entry spend (rest.close wanted)
  | child key limits isOpen inner rest =>
    child key limits (isOpen && key != wanted) (inner.close wanted) (rest.close wanted)

/-- `none` is a refusal, which changes nothing. -/
def post (limits : Vector) (ledger : Ledger) : Operation → Option Ledger
  | .reserve path key amounts => (add (hold key amounts) path ledger).filter (hasRoom limits ledger)
  | .openChild path key own =>
    (add (child key own true empty) path ledger).filter (hasRoom limits ledger)
  | .settle key spend => ledger.settle key spend
  | .close key => ledger.close key

/-- `spend` is within each hold that has this key. -/
def Covers (wanted : Nat) (spend : Vector) : Ledger → Prop
  | empty => True
  | hold key amounts rest =>
    (key = wanted → ∀ r, spend.amount r ≤ amounts.amount r) ∧ rest.Covers wanted spend
  | entry _ rest => rest.Covers wanted spend
  | child _ _ _ inner rest => inner.Covers wanted spend ∧ rest.Covers wanted spend

/-- After any operations, so long as nothing is settled for more than was held for it. -/
inductive Reachable (limits : Vector) : Ledger → Prop where
  | start : Reachable limits empty
  | next {before operation after} : Reachable limits before →
      (∀ key spend, operation = .settle key spend → before.Covers key spend) →
      post limits before operation = some after → Reachable limits after

def Within (limits : Vector) (ledger : Ledger) : Prop :=
  ∀ r limit, (r, limit) ∈ limits → ledger.spent r + ledger.held r ≤ limit

/-- Every child, at any depth and open or closed, is within its own limits. -/
def ChildrenWithin : Ledger → Prop
  | empty => True
  | hold _ _ rest | entry _ rest => rest.ChildrenWithin
  | child _ limits _ inner rest => inner.Within limits ∧ inner.ChildrenWithin ∧ rest.ChildrenWithin

end Ledger
end Calculus
