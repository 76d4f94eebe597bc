* How many chairs and tables to make. The best profit is 1600.
NAME          WORKSHOP
OBJSENSE
    MAX
ROWS
 N  profit
 L  wood
 L  labour
COLUMNS
    chairs    profit    30             wood      1
    chairs    labour    2
    tables    profit    40             wood      3
    tables    labour    1
RHS
    RHS       profit    100            wood      90
    RHS       labour    80
RANGES
    RANGE     labour    50
BOUNDS
 UP BOUND     tables    25
ENDATA
