from tether_tui.cli import main

main()
