about: Runs each recipe on a small synthetic corpus in its real layout. The options go to all of them.
