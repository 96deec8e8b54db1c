"""Find by real runs, in throwaway environments, the versions with which a command passes."""
