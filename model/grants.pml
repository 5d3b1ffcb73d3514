// Grants, takeover and the grant clock, for Spin. The claim is that no tick of a node is granted twice.
// README.md says what is assumed and left out. All times are in ticks, and tick 0 stands for the code's -1.

// The mistakes that -DSLIP=NAME puts in. With each of them, the search must find a duplicate.
mtype:Slip = {
  LEASE_REACH_BY_HOST,      // A lease reaches its reserve ahead of the host's clock.
  SHORT_REACH_BY_HOST,      // A short grant ends within its reach of the host's clock.
  EXPIRY_BY_HOST,           // The host's clock says whether another's grant has ended.
  FLOOR_BY_HOST,            // The host's clock says whether a floor has passed.
  NO_MARGIN,                // A takeover adds no margin.
  DATED_BY_SERVER,          // A takeover is dated by the new server's clock alone.
  DATED_BY_HOST,            // A takeover is dated by the client's clock alone.
  LOST_RAISE,               // A takeover uses the maxReserve that it finds, though a raise was lost.
  SPARE_FLOOR_ON_ORDINARY,  // A short grant on an ordinary node goes by the spare floor.
  LEASE_ON_SPARE,           // A spare node is leased.
  NO_FRONTIER_TEST,         // A holder carries over though its grant may have had a successor.
  NO_FROM_TEST,             // A holder carries over though the node has been granted since.
  NO_GUARD,                 // A swap lands whatever the term and the meta record.
  NO_COMPARE                // A swap lands though the node's record has changed since it was read.
}
#define unless_slip(name, right, wrong) (SLIP == name -> (wrong) : (right))

// run.ts sets SLIP, which is 0 for none, and the bounds of the search: CLIENTS, FAILOVERS and LAST_TICK.
#define MARGIN 1
#define SKEW 3              // How far ahead a host's clock may be. It may be behind by any amount.
#define SHORT_REACH 1
#define MAX_RESERVE 2
#define OLD_MAX_RESERVE 1   // What it was before the operator raised it. Each standby starts out from before the raise.

#define max(a, b) ((a) > (b) -> (a) : (b))
#define min(a, b) ((a) < (b) -> (a) : (b))

mtype = { held, closed }
typedef NodeRecord { mtype state; byte from, frontier }  // All zero if the node has no record.
typedef Meta { byte term, latestTick, floor, spareFloor; byte maxReserve = MAX_RESERVE }
typedef Store { Meta meta; NodeRecord record }
typedef Client {
  Meta known;               // NamespaceView.meta
  bool hasRead;             // It has read `found`, and its swap is yet to arrive.
  NodeRecord found;
  NodeRecord ours;          // Protocol.#held: the last record that the store acknowledged to it,
  byte oursTerm             // and the takeover that it went by.
}

#define setRecord(r, s, a, b) r.state = s; r.from = a; r.frontier = b
#define copyRecord(r, o) setRecord(r, o.state, o.from, o.frontier)
#define sameRecord(r, o) (r.state == o.state && r.from == o.from && r.frontier == o.frontier)
#define copyMeta(m, o) m.term = o.term; m.latestTick = o.latestTick; m.floor = o.floor; \
                       m.spareFloor = o.spareFloor; m.maxReserve = o.maxReserve
#define sameMeta(m, o) (m.term == o.term && m.latestTick == o.latestTick && m.floor == o.floor && \
                        m.spareFloor == o.spareFloor && m.maxReserve == o.maxReserve)
#define copyStore(s, o) copyMeta(s.meta, o.meta); copyRecord(s.record, o.record)

byte now = 1;               // The clock of the server that is furthest ahead.
byte term;                  // The server's term.
Store store;
Store standby[FAILOVERS];   // What each failover will bring back.
Client clients[CLIENTS];
bool spare;                 // Nodes share only `meta`, so each history follows one: a spare or an ordinary one.
int granted;                // A bit for each tick of the node.

#define me clients[id]
#define ticks(first, last) (((2 << (last)) - 1) & ~((1 << (first)) - 1))

// Without a slip, a grant also uses up all the ticks below it. That is a stronger claim, and has far fewer states.
inline grant(first, last) {
  printf("client %d is granted %d to %d\n", id, first, last);
  assert((granted & ticks(first, last)) == 0);
  granted = granted | ticks((SLIP -> first : 0), last)
}

// ---- The grant clock: lease/grant-clock.ts

// Each reading is a new choice. That covers clocks that step or drift, a reading of an earlier server, and a slow swap.
inline readClocks() {
  select(hostTick : 0 .. now + SKEW);
  if
  :: storeTick = now
  :: storeTick = now - MARGIN
  :: storeTick = max(now - SKEW, 0)
  fi
}
#define grantTick min(hostTick, storeTick)
#define hasEnded(tick) (tick < unless_slip(EXPIRY_BY_HOST, grantTick, hostTick))
#define hasPassed(tick) (tick < unless_slip(FLOOR_BY_HOST, grantTick, hostTick))
#define leaseFrontier (unless_slip(LEASE_REACH_BY_HOST, grantTick, hostTick) + me.known.maxReserve)
#define shortLimit (unless_slip(SHORT_REACH_BY_HOST, grantTick, hostTick) + SHORT_REACH)

// ---- The swap: NamespaceView.writer

#define isUpToDate (me.known.term == term && sameMeta(me.known, store.meta))
#define guardHolds unless_slip(NO_GUARD, isUpToDate, true)
#define forgetRead(client) client.hasRead = false; setRecord(client.found, 0, 0, 0)

// A swap that was planned on the record before this one will be refused, so its client is back where it began.
inline swap(newState, newFrom, newFrontier) {
  d_step {
    setRecord(store.record, newState, newFrom, newFrontier);
    printf("client %d writes %e, %d to %d (host %d, store %d)\n",
           id, newState, newFrom, newFrontier, hostTick, storeTick);
    for (i : 0 .. CLIENTS - 1) {
      if :: SLIP != NO_COMPARE -> forgetRead(clients[i]) :: else fi
    }
    i = 0
  }
}

// ---- Grants: lease/plan.ts, as protocol.ts and short.ts use it

inline hold() { copyRecord(me.ours, store.record); me.oursTerm = me.known.term }
inline drop() { setRecord(me.ours, 0, 0, 0); me.oursTerm = 0 }

#define mayLease unless_slip(LEASE_ON_SPARE, !spare, true)  // nodesToLease

// The code need not compare `firstTick` with `lastTick`. Here that keeps a slip from writing a record that is invalid.
inline planClaim() {
  firstTick = max(me.found.frontier, me.known.floor) + 1;
  lastTick = leaseFrontier;
  if
  :: mayLease && hasEnded(me.found.frontier) && hasPassed(me.known.floor) && firstTick <= lastTick ->
     swap(held, firstTick, lastTick);
     grant(firstTick, lastTick);
     hold()
  :: else
  fi
}

#define floorOf (unless_slip(SPARE_FLOOR_ON_ORDINARY, spare, true) && me.found.state != held \
                 -> me.known.spareFloor : me.known.floor)

// `idTick`, `ownTick` and `ticks` choose among these ranges. None of them can start one below the grant clock.
inline planShortGrant() {
  firstTick = max(grantTick, me.found.frontier + 1);
  if
  :: hasPassed(floorOf) && (me.found.state != held || hasEnded(me.found.frontier)) && firstTick <= shortLimit ->
     select(firstTick : firstTick .. shortLimit);
     select(lastTick : firstTick .. shortLimit);
     swap(closed, firstTick, lastTick);
     grant(firstTick, lastTick)
  :: else
  fi
}

#define isLaterGrant unless_slip(NO_FROM_TEST, me.found.from > me.ours.from, false)
#define carriesOver (unless_slip(NO_FRONTIER_TEST, me.ours.frontier >= me.known.latestTick, true) && !isLaterGrant)

inline renew() {
  firstTick = me.ours.frontier + 1;
  lastTick = max(me.ours.frontier, leaseFrontier);
  swap(held, me.ours.from, lastTick);
  if
  :: grant(firstTick, lastTick); hold()
  :: skip  // The answer is lost.
  fi
}

// The holder hands back the ticks above the highest that it used, which may be any.
inline release() {
  select(lastTick : me.ours.from - 1 .. me.ours.frontier);
  granted = granted & ~ticks(lastTick + 1, me.ours.frontier);
  swap(closed, me.ours.from, lastTick);
  drop()
}

// ---- Takeover: namespace/takeover.ts, and floorsPast of meta.ts

#define raise(field, tick) store.meta.field = max(store.meta.field, tick)

inline restoreKnown() {
  raise(floor, me.known.floor);
  raise(spareFloor, me.known.spareFloor);
  raise(maxReserve, unless_slip(LOST_RAISE, me.known.maxReserve, 0))
}

inline floorsPast() {
  raise(floor, store.meta.latestTick + store.meta.maxReserve);
  raise(spareFloor, store.meta.latestTick + SHORT_REACH)
}

#define laterTick max(storeTick, hostTick)
#define sinceTick unless_slip(DATED_BY_SERVER, unless_slip(DATED_BY_HOST, laterTick, hostTick), storeTick)

inline takeOver() {
  store.meta.term = term;
  raise(latestTick, sinceTick + unless_slip(NO_MARGIN, MARGIN, 0));
  floorsPast();
  printf("client %d takes over: latestTick %d, floor %d, spareFloor %d (host %d, store %d)\n",
         id, store.meta.latestTick, store.meta.floor, store.meta.spareFloor, hostTick, storeTick)
}

// Its read and its swap are one step, since nothing else lands in a term before that term's takeover.
inline planTerm() {
  if
  :: store.meta.term == term -> d_step { restoreKnown(); copyMeta(me.known, store.meta) }
  :: else ->
     readClocks();
     if
     :: laterTick + MARGIN >= now -> d_step { restoreKnown(); takeOver(); copyMeta(me.known, store.meta) }
     :: else  // The assumption: the new server's clock and this client's are not both behind by more than the margin.
     fi
  fi
}

// ---- Who does what, in any order

#define holds (me.ours.state == held)
#define holdsInTerm (holds && me.oursTerm == me.known.term)

proctype client(byte id) {
  byte hostTick, storeTick, firstTick, lastTick, i;  // Zero between steps.
end:
  do
  :: atomic {
       if
       :: !me.hasRead && !holdsInTerm -> copyRecord(me.found, store.record); me.hasRead = true
       :: me.hasRead && guardHolds && !holds -> readClocks(); if :: planClaim() :: planShortGrant() fi; forgetRead(me)
       :: me.hasRead && guardHolds && holds && carriesOver -> readClocks(); renew(); forgetRead(me)
       :: holdsInTerm && guardHolds && sameRecord(me.ours, store.record) -> if :: readClocks(); renew() :: release() fi
       :: holds -> drop(); forgetRead(me)  // It crashes, or finds that it has lost its node.
       :: !isUpToDate -> planTerm()
       fi;
       hostTick = 0; storeTick = 0; firstTick = 0; lastTick = 0
     }
  od
}

init {
  byte i;
  Store blank;  // Overwrites a standby that has been used, so that it tells no states apart.
  atomic {
    if :: spare = false :: spare = true; printf("the node is spare\n") fi;
    for (i : 0 .. FAILOVERS - 1) { standby[i].meta.maxReserve = OLD_MAX_RESERVE }
    for (i : 0 .. CLIENTS - 1) { run client(i) }
    i = 0
  }
end:
  do
  :: d_step { now < LAST_TICK -> now++; printf("tick %d\n", now) }
  :: atomic {  // A standby catches up. It may never do so again, so a failover can bring back any earlier state.
       term < FAILOVERS -> select(i : term .. FAILOVERS - 1); copyStore(standby[i], store); i = 0
     }
  :: d_step {  // A failover. A client that read the very record which comes back is as one that reads it now.
       term < FAILOVERS -> copyStore(store, standby[term]); copyStore(standby[term], blank); term++;
       printf("failover to a record of %d to %d\n", store.record.from, store.record.frontier);
       for (i : 0 .. CLIENTS - 1) { forgetRead(clients[i]) }
       i = 0
     }
  od
}
