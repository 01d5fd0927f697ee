package cfg

// How Infer works, on a diamond in which three blocks have counts:
//
//	      b0 (14)
//	     /       \
//	b1 (8)        b2 (unknown)
//	     \       /
//	      b3 (8)
//
// 1. ARCS (infer_arcs.go). Each block becomes an arc from a node at its top to one at its
// bottom, each edge an arc from a bottom to a top, and two more arcs lead from the exit
// to the outside and on to the entry. Counts that add up are now a circulation: as much
// flows into each node as out of it. The arc of a known block is priced, and the others
// are free. A price is the cost of one more unit: for b0 at a flow of x it is 1 - 14/x,
// so that more flow pays until there are 14. The task is the cheapest circulation.
//
// 2. PARTS (mincost/fold.go). Two arcs in series act as one whose price is their sum. Two
// in parallel act as one whose price is the lesser. Such a piece is a part, and folds
// again with others. The diamond becomes a single loop:
//
//	series(b0, parallel(b1, b2), b3)
//
// 3. STEPS (mincost/network.go). Flow moves in steps, each priced at its middle, while that pays.
// Then the step is halved.
//
//	step  prices of b0 + (b1 or b2) + b3    flows after it
//	 8    -2.5  + min(-1, 0)   + -1   < 0    8 8 0 8
//	 8    -0.17 + min(0.33, 0) + 0.33 > 0    not taken
//	 4    -0.4  + min(0.2, 0)  + 0.2  < 0    12 8 4 12
//
// Steps of 2 and 1, which may also go backward, end at 11 8 3 11.
//
// 4. THE CORE (mincost/core.go). A break or a goto can leave parts that fold no further.
// Those are the links of the core. At each step size, every link takes the steps that
// pay, and shortest paths then carry the differences from node to node.
//
// 5. LARGE CORES (mincost/approximate.go). Paths are slow in a core of thousands of links.
// There, all arcs are adjusted in sweeps, until the flow is provably near the cheapest.
//
// 6. WHAT IS LEFT OPEN (infer_even.go, infer_entropy.go). Had b1 been unknown too, every
// split of the 11 would cost the same. So the priced arcs are held, each free arc is
// given the flow that even odds at every branch would lead to, and the network is solved
// again with those as its counts.
//
// 7. ISLANDS (infer_connect.go). A circulation may circle in a loop that nothing enters.
// A way in is then required to carry flow, and the work is repeated.
//
// 8. DOUBTS (infer_guess.go). Last, the branches are marked whose flow could move round
// a cycle of free arcs.
