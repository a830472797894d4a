// The page's style sheet. A colour's class sets --c, which shapes, bars and badges then use.
#pragma once

#include <string_view>

namespace mpitune::report {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1c2330; --faint: #5d6778; --line: #e1e4ea;
  --own: #e6e9ef; --grey: #98a1b0; --blue: #2670c9; --orange: #e08a1e; --teal: #159c8c; --violet: #8a63c9;
  --pink: #cc5c9a; --green: #1d7f45; --amber: #9a6200; --red: #c53434; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --ink: #e4e8ef; --faint: #9aa5b6; --line: #2d3441; --own: #2d3441;
    --grey: #687386; --blue: #5b9df0; --orange: #f0a343; --teal: #35bfae; --violet: #a98ae6; --pink: #e583b9;
    --green: #56c785; --amber: #e8b04a; --red: #f47c7c; }
}
.own { --c: var(--own); } .unknown, .work, .t5 { --c: var(--grey); } .start_up, .t3 { --c: var(--violet); }
.point_to_point, .mpi, .t0 { --c: var(--blue); } .collective, .busiest, .t1 { --c: var(--orange); }
.other_mpi, .t2 { --c: var(--teal); } .t4 { --c: var(--pink); }
.good { --c: var(--green); } .note { --c: var(--faint); } .warning { --c: var(--amber); } .error { --c: var(--red); }

* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 14px/1.45 system-ui, sans-serif; }
main { max-width: 1120px; margin: auto; padding: 24px 16px; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 26px; } h2 { margin: 0 0 8px; font-size: 16px; } h3 { margin: 0; font-size: 14px; }
h1 .badge { font-size: 14px; vertical-align: middle; }
p { margin: 6px 0 0; } h2 + .remark { margin: -6px 0 12px; }
small, .remark, dt, th, footer, li, .legend, .x, .y, .switches span { color: var(--faint); font-weight: 400; }
footer { margin-top: 14px; text-align: center; font-size: 12px; }
code { padding: 1px 6px; border-radius: 4px; background: var(--page); font: 13px ui-monospace, monospace; }
summary { margin-top: 6px; color: var(--blue); cursor: pointer; }
section, dl > div { min-width: 0; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
section { margin-top: 12px; padding: 14px 16px; }
dl { display: flex; flex-wrap: wrap; gap: 12px; margin: 14px 0 0; }
dl > div { flex: 1 1 auto; padding: 10px 16px; } dd { margin: 0; font-size: 18px; font-weight: 600; }
.badge { padding: 0 8px; border: 1px solid; border-radius: 1em; color: var(--c); font-size: 12px; font-weight: 600;
  display: inline-block; }
article { margin-top: 12px; padding-left: 12px; border-left: 3px solid var(--c); }
article ul { margin: 4px 0; padding-left: 18px; white-space: pre-wrap; }
.beside { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr)); column-gap: 12px; }
section .beside { gap: 12px 32px; } .beside > * { min-width: 0; }

.scrolls { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 0 4px 12px; text-align: right; white-space: nowrap; }
th { font-size: 12px; } td { border-top: 1px solid var(--line); } tr > :first-child { padding-left: 0; }
.name { text-align: left; white-space: normal; overflow-wrap: break-word; max-width: 420px; }
.bar { display: block; width: 14vw; max-width: 180px; } #trials .bar { width: 8vw; max-width: 110px; }
.bar i { display: block; height: 10px; min-width: 1px; border-radius: 2px; background: var(--c); }
.folds { display: flex; flex-direction: column-reverse; } details:not([open]) + * .rest { display: none; }

.plot { display: grid; grid-template-columns: 68px minmax(0, 1fr); font-size: 11px; }
.plot svg { display: block; width: 100%; shape-rendering: crispEdges; } rect, path { fill: var(--c); }
.x, .y { position: relative; } .x { grid-column: 2; height: 20px; }
.x span, .y span { position: absolute; white-space: nowrap; }
.x span { left: var(--at); top: 3px; transform: translateX(-50%); }
.y span { top: var(--at); right: 8px; transform: translateY(-50%); }
.matrix { grid-template-columns: 40px minmax(0, 1fr); max-width: 440px; margin: auto; }
.matrix svg { outline: 1px solid var(--line); } .matrix rect:hover { opacity: 1; fill: var(--ink); }
.legend { display: flex; flex-wrap: wrap; justify-content: center; align-items: center; gap: 2px 14px;
  margin-bottom: 4px; font-size: 12px; }
.swatch { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; background: var(--c); }
.ramp { width: 120px; height: 8px; border-radius: 4px; background: linear-gradient(to right, var(--own), var(--faint)); }
.switches { margin-bottom: 12px; } .switches label { display: block; cursor: pointer; } input { accent-color: var(--c); }
#traffic:has(#t0:not(:checked)) rect.t0, #traffic:has(#t1:not(:checked)) rect.t1,
#traffic:has(#t2:not(:checked)) rect.t2, #traffic:has(#t3:not(:checked)) rect.t3,
#traffic:has(#t4:not(:checked)) rect.t4, #traffic:has(#t5:not(:checked)) rect.t5 { display: none; }
@media (max-width: 640px) {
  main { padding: 16px 8px; } section { padding: 12px; } table { font-size: 12px; }
  .bar, #trials .bar { width: 36px; } th, td { padding-left: 8px; } .name { max-width: 150px; }
  :is(#functions, #call-sites) tr > :nth-last-child(3) { display: none; }
}
)";

}  // namespace mpitune::report
