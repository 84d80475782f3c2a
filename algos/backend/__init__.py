"""What makes a plain loss quick: the updater, optimisers, the compiler and acting."""
