from turnout._cli.app import main

main()
