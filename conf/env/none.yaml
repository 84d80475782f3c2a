# No env, for learning from data.path alone. It is chosen by itself where no other is named.
id: logged-data
