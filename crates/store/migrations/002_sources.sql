-- The tables stay. An agent's entry now names several sources, which format 1 cannot read.
SELECT 1;
