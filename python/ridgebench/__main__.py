from ridgebench.cli import main

main()
